package plaintext

import (
	"fmt"
	"strings"
)

// Counted returns such as "1 host" or "2 hosts".
func Counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Bytes returns such as "12 B" or "1.5 MiB".
func Bytes(count int64) string {
	if count < 1024 {
		return fmt.Sprintf("%d B", count)
	}
	size, units := float64(count)/1024, "KMGTPE"
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// Some lists the first few names, and counts the rest.
func Some(names []string, count int) string {
	if len(names) > count+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:count], ", "), len(names)-count)
	}
	return strings.Join(names, ", ")
}
