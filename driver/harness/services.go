package harness

import (
	"fmt"
	"maps"
	"slices"

	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/internal/proc"
)

// startServices starts the target's other servers, and waits for the ports that they name.
// All start before any is awaited, since one may name another's port.
func (h *Harness) startServices() error {
	t := h.Target
	names := slices.Sorted(maps.Keys(t.Services))
	h.sharedPorts = placeholders{}
	for _, name := range names {
		for _, port := range t.PortsOf(name) {
			h.sharedPorts[port] = h.freePort()
		}
	}
	outputs := map[string]string{}
	for _, name := range names {
		output, err := h.startService(name)
		if err != nil {
			return fmt.Errorf("services.%s: %w", name, err)
		}
		outputs[name] = output
	}
	for _, name := range names {
		for _, port := range t.PortsOf(name) {
			if !h.Until(t.StartTimeout, func() bool { return observe.Listening(h.ctx, "127.0.0.1:"+h.sharedPorts[port]) }) {
				return fmt.Errorf("services.%s did not listen on 127.0.0.1:${%s} within %s%s", name, port, t.StartTimeout, h.outputEnd(outputs[name]))
			}
		}
	}
	return nil
}

// startService stops the harness if the server ends, since the service's behaviour without it proves nothing.
func (h *Harness) startService(name string) (output string, err error) {
	tmp, output, err := h.processFolder()
	if err != nil {
		return "", err
	}
	values := h.placeholders(tmp)
	process, err := proc.Start(proc.Command{
		Args: values.expandAll(h.Target.Services[name]), Env: h.environment(values), Dir: h.Target.Dir, Output: output, Mark: h.mark,
	})
	if err != nil {
		return "", err
	}
	h.services = append(h.services, process)
	go func() {
		select {
		case <-process.Done():
			h.Fail(fmt.Errorf("services.%s ended (%s), and must run in the foreground until the probe is over%s", name, process.Exit(), h.outputEnd(output)))
		case <-h.Done():
		}
	}()
	return output, nil
}
