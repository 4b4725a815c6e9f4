package attach

func findJVM(Service) Source { return nil }
