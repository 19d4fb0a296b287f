package stories

// Faults that are known, and steered round until they are fixed.
const logsMissDerived = true
