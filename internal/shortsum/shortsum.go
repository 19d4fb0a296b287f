// Package shortsum makes short ids from SHA-256. Ledgers and clusters keep them, so their values must never change.
package shortsum

import (
	"crypto/sha256"
	"encoding/hex"
)

// Of returns the first hex digits of the sum, at most 64.
func Of[Data string | []byte](data Data, digits int) string {
	sum := sha256.Sum256([]byte(data))
	return hex.EncodeToString(sum[:])[:digits]
}
