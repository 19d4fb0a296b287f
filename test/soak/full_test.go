//go:build soak

package soak

import "math/rand/v2"

const faultsOnAHost = 340

func defaultSeed() uint64 { return rand.Uint64() }
