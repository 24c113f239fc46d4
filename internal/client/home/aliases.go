package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Aliases returns the words that each alias stands for. The user writes them as lines such as "st = status --relations"
// in the file aliases. The error names the lines that are not aliases, and does not affect the others.
func (h Home) Aliases() (map[string][]string, error) {
	path := h.path("aliases")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the aliases: %w", err)
	}
	aliases := map[string][]string{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		before, after, _ := strings.Cut(line, "=")
		if name, words := strings.Fields(before), strings.Fields(after); len(name) == 1 && len(words) > 0 {
			aliases[name[0]] = words
		} else {
			err = errors.Join(err, fmt.Errorf("%s:%d: skipped %q: expected NAME = COMMAND", path, i+1, line))
		}
	}
	return aliases, err
}
