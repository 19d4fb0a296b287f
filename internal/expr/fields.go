package expr

import (
	"reflect"
	"slices"
)

// Identity is what the inventory knows of a host, so that no host need be asked for it.
type Identity struct {
	Name, Address string
	Groups        []string
	Vars          map[string]any
}

var identityFields = []string{"name", "address", "groups", "vars"}

// IsIdentity reports whether a field is one of an Identity's. A fact of that name still wins.
func IsIdentity(field string) bool { return slices.Contains(identityFields, field) }

// Field returns nil for a name that IsIdentity is false of.
func (i Identity) Field(name string) any {
	switch name {
	case "name":
		return i.Name
	case "address":
		return i.Address
	case "groups":
		if i.Groups == nil {
			return []string{} // which JSON gives as [], not null
		}
		return i.Groups
	case "vars":
		return i.Vars
	}
	return nil
}

// factTypes holds the Go value of each type of fact that is no string.
var factTypes = map[string]reflect.Type{
	"int": reflect.TypeFor[int](), "float": reflect.TypeFor[float64](), "json": reflect.TypeFor[any](),
	"lines": reflect.TypeFor[[]string](), "ok": reflect.TypeFor[bool](),
}

// factType returns the Go type of a fact's values, given the type that the file names.
func factType(name string) reflect.Type {
	if known, ok := factTypes[name]; ok {
		return known
	}
	return reflect.TypeFor[string]()
}

// InventorySchema describes a host that has only an Identity, and no fleet.
func InventorySchema() *Schema { return newSchema(identityTypes(), false) }

// FactSchema describes hosts that also have a gen, and facts of these types.
func FactSchema(facts map[string]string) *Schema {
	fields := identityTypes()
	for name, kind := range facts {
		fields[name] = factType(kind)
	}
	fields["gen"] = reflect.TypeFor[string]()
	schema := newSchema(fields, true)
	_, schema.groupsAreFact = facts["groups"]
	return schema
}

func identityTypes() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, name := range identityFields {
		types[name] = reflect.TypeOf(Identity{}.Field(name))
	}
	return types
}
