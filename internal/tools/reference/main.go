// Command reference records the bundles under evidence/reference again, and
// the root SHA256SUMS that covers them. Run it from the root of the checkout.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab"
)

const root = "evidence/reference"

func main() {
	faults.ServeIfChild()
	l, err := lab.New("", nil)
	if err == nil {
		err = cmp.Or(record(l), l.Close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// record replaces nothing until all six scenarios have passed.
func record(l *lab.Lab) error {
	if _, err := os.Stat(path.Dir(root)); err != nil {
		return fmt.Errorf("run this from the root of the checkout: %w", err)
	}
	core, err := faults.Select([]string{"A", "B", "C"})
	if err != nil {
		return err
	}
	bundles := map[string]*evidence.Bundle{}
	for _, s := range faults.Scenarios(core) {
		run, bundle, err := l.Run(context.Background(), s, lab.Options{})
		if err != nil || !run.Passed {
			return cmp.Or(err, fmt.Errorf("%s: %s", s, run.Status))
		}
		bundles[path.Join(root, s.Profile+"-"+string(s.Variant))] = bundle
	}
	if err := cmp.Or(os.RemoveAll(root), os.Mkdir(root, 0o777)); err != nil {
		return err
	}
	all := map[string][]byte{}
	for dir, bundle := range bundles {
		files, err := bundle.Files()
		if err := cmp.Or(err, bundle.Save(dir, evidence.Shared)); err != nil {
			return err
		}
		for name, content := range files {
			all[path.Join(dir, name)] = content
		}
	}
	return os.WriteFile(evidence.SumsFile, evidence.Sums(all), 0o666)
}
