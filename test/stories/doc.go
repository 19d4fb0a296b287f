// Package stories tells sub generated stories: a file that mixes every key and
// source of values, and then edits, commands, drift and failures. After each
// command it checks seven invariants against what the hosts hold.
//
// docs/internals/proof.md says how to replay a story, and how to extend the generator.
package stories
