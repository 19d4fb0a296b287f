package config

// HasSourcedVars reports whether SampleScope holds any stand-in.
func (f *File) HasSourcedVars() bool {
	for _, value := range f.root.get("vars").entries {
		if value.kind == tableKind {
			return true
		}
	}
	return false
}
