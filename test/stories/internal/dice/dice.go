// Package dice turns rapid's draws into named choices that are even, and that shrink well.
//
// A choice is found by its label, and not by its place in a sequence, so making one
// simpler leaves the others as they were.
package dice

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"pgregory.net/rapid"
)

// Dice always give the same answer for one label. Shrinking leads to the first
// option of every choice, so list the plainest first.
type Dice struct {
	salt   uint64
	faces  []byte
	prefix string
}

// Generator draws count dice. The salt evens out rapid's liking for small numbers.
func Generator(salt uint64, count int) *rapid.Generator[Dice] {
	return rapid.Map(rapid.SliceOfN(rapid.Byte(), count, count), func(faces []byte) Dice { return Dice{salt: salt, faces: faces} })
}

// In returns dice whose labels are apart from those of d.
func (d Dice) In(name string) Dice {
	d.prefix += name + "/"
	return d
}

// Below returns a number from 0 to n-1.
func (d Dice) Below(label string, n int) int {
	name := []byte(d.prefix + label)
	face := d.faces[int(crc32.ChecksumIEEE(name)>>1)%len(d.faces)]
	if face == 0 {
		return 0
	}
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(append(name, face), d.salt))
	return int(binary.BigEndian.Uint32(sum[:])>>1) % n
}

// Chance is true about that often, and shrinks to false.
func (d Dice) Chance(label string, percent int) bool { return d.Below(label, 100) >= 100-percent }

// Simplifies reports whether each of d's answers is the other's, or else the first option.
func (d Dice) Simplifies(other Dice) bool {
	return slices.EqualFunc(d.faces, other.faces, func(face, others byte) bool { return face == others || face == 0 })
}

// String identifies the throw.
func (d Dice) String() string { return fmt.Sprintf("%s%x", d.prefix, d.faces) }

// Pick returns one of the options.
func Pick[T any](d Dice, label string, options ...T) T { return options[d.Below(label, len(options))] }
