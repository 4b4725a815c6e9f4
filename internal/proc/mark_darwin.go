package proc

import "os/exec"

func (m Mark) start(cmd *exec.Cmd) error { return m.startWithVariable(cmd) }

func (m Mark) isOn(pid int) bool { return m.inEnvironmentOf(pid) }
