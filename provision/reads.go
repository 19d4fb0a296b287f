package provision

import "github.com/sub/sub/inventory"

// InventoryReads returns what each repeatable step may read of an inventory, by name.
func (p *Program) InventoryReads() (map[string]inventory.Reads, error) {
	return p.compiled.InventoryReads()
}
