//go:build soak

package soak

import "math/rand/v2"

const faultsOnAHost, faultsOnAFleet = 3334, 150

const hostsWithTasks, faultsOnTasks = 3, 450

func defaultSeed() uint64 { return rand.Uint64() }
