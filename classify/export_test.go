package classify

// Diagnose is Bundle with a chosen list of rules.
var Diagnose = diagnose
