package attach

func preloads(string, []string) ([]string, error) { return nil, nil }

func findPreloaded(Service) Source { return nil }
