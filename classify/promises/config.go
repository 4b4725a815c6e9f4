package promises

// WrongSetting is the symptom of the config probe.
const WrongSetting Symptom = "the wrong source of a setting wins"

func settingsApply(t *Test) {
	for _, l := range t.Config {
		if l.InForce != l.Want {
			t.broken(WrongSetting, ConfigPrecedence, "The %s says %s, but the limit in force is %s.", l.Source, l.Want, l.InForce).From(l.Given).From(l.Shown...)
			return
		}
	}
	t.kept("The flag wins over the environment, and that over the file.").From(t.Config[0].Given).From(t.Config[0].Shown...)
}
