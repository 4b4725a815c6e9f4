package checkfile

import (
	"net/http"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
)

// MaxRequests is the most that requests, or before, may list.
const MaxRequests = 200

func (v value) requests() []target.Named {
	var all []target.Named
	for i, e := range v.entries("{order: POST /orders}") {
		switch {
		case e.name() == "" || !isName("_"+strings.NewReplacer("-", "", ".", "").Replace(e.name())):
			e.key.fail("choose another name than %q: letters, digits, _, - and . only, as in  order: POST /orders", e.name())
		case slices.Contains(requestKeys, e.name()) && (e.name() == "request" || i > 0 && !e.value.isRequest()):
			e.key.fail("give each request a name, and indent %s under it, as in  order: {request: POST /orders, body: '{}'}", e.name())
		case i == MaxRequests:
			e.key.fail("there are more than %d requests; split them among several files", MaxRequests)
		}
		all = append(all, target.Named{Name: e.name(), Request: e.value.plainRequest()})
	}
	return all
}

// isRequest tells a request that is named body or headers from a part of the one above that lost its indentation.
func (v value) isRequest() bool {
	if v.node.Kind == yaml.MappingNode {
		return slices.ContainsFunc(v.entries(""), func(e entry) bool { return e.name() == "request" })
	}
	return strings.Contains(v.node.Value, " /")
}

func (v value) before(vars []target.Var) []target.Before {
	var steps []target.Before
	for i, item := range v.list() {
		if i == MaxRequests {
			item.fail("there are more than %d steps; load that much under setup", MaxRequests)
		}
		first := len(v.uses)
		request, s := item.request(beforeKeys)
		for u := range v.uses[first:] {
			v.uses[first+u].step = i + 1
		}
		steps = append(steps, target.Before{Request: request, Keep: s.get("keep").keep(vars)})
	}
	return steps
}

func (v value) keep(vars []target.Var) map[string]string {
	keep := map[string]string{}
	for _, e := range v.entries(`{TOKEN: $.token, WHERE: "header:Location"}`) {
		name := e.name()
		if !isName(name) || slices.Contains(builtIn, name) || strings.HasPrefix(name, "PORT_") ||
			slices.ContainsFunc(vars, func(v target.Var) bool { return v.Name == name }) {
			e.key.fail("choose another name than %q: letters, digits and _, and none that vars or diaglab fills in", name)
		}
		keep[name], v.kept = strings.TrimSpace(e.value.text()), append(v.kept, name)
		if err := harness.CheckKeep(keep[name]); err != nil {
			e.value.fail("%v", err)
		}
	}
	return keep
}

func (v value) ignored() string {
	text := strings.TrimSpace(v.text())
	if target.IsRoute(text) {
		return v.route(http.MethodPost)
	}
	if parts := target.SplitName(text); len(parts) > 3 || slices.Contains(parts, "") ||
		strings.Count(text, `"`)%2 == 1 || !strings.Contains(text, `"`) && strings.ContainsAny(text, " \t\n,;*") {
		v.fail("%q is not a table, a table.column or a call to the stub; list them as in  [audit_log, users.last_seen, POST /metrics]", text)
	}
	return text
}

// accept keys each reason by the title of a finding, or by a cause alone.
func (v value) accept(requests []target.Named) map[string]string {
	var names []string
	for _, r := range requests {
		names = append(names, r.Name)
	}
	accepted := map[string]string{}
	for _, e := range v.entries(`{listener-closed-while-ready: "our proxy retries"}`) {
		cause, request, inOne := strings.Cut(strings.Join(strings.Fields(e.name()), " "), " in ")
		f := diagnosis.Finding{Cause: diagnosis.Cause(strings.ToLower(cause)), Request: request}
		switch {
		case rules.For(f.Cause) == nil:
			e.key.fail("%q is not a cause; %s", cause, suggest(cause, rules.Causes(), "diaglab list names them"))
		case inOne && len(names) == 0:
			e.key.fail("%q is not a request, as the file has no requests; accept %s alone", request, f.Cause)
		case inOne && !slices.Contains(names, request):
			e.key.fail("%q is not one of the requests; %s", request, suggest(request, names, "use its name under requests"))
		}
		if accepted[f.Title()] = strings.TrimSpace(e.value.text()); accepted[f.Title()] == "" {
			e.key.fail("say why %s is accepted, for whoever reads the report", f.Title())
		}
	}
	return accepted
}
