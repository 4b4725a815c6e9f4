package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/classify/rules"
)

// printed runs a command, and gives its output without the line breaks.
func printed(t *testing.T, cmd *cobra.Command, args ...string) string {
	t.Helper()
	var out strings.Builder
	cmd.SetOut(&out)
	if err := cmd.RunE(cmd, args); err != nil {
		t.Errorf("%s %s: %v", cmd.Name(), args, err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestEveryCauseIsListedAndExplained(t *testing.T) {
	list := printed(t, listCommand())
	for _, rule := range rules.All {
		if !strings.Contains(list, string(rule.Cause)+" "+rule.Doc) {
			t.Errorf("the list lacks %s", rule.Cause)
		}
		if lesson := printed(t, explainCommand(), string(rule.Cause)); !strings.Contains(lesson, rule.Repair) {
			t.Errorf("%s is explained without its repair: %s", rule.Cause, lesson)
		}
	}
}
