package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charm"
)

// configFlag adds --config to cmd, for readSettings.
func configFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("config", nil,
		"a `setting`: KEY=VALUE, KEY=@FILE, or a YAML file of them; may be repeated")
}

// readSettings reads arguments that are each KEY=VALUE, KEY=@FILE or the path of a YAML
// file, whose settings may be under the key section. Pairs override files.
func (c console) readSettings(section string, args []string) (map[string]string, error) {
	var files, pairs []string
	for _, arg := range args {
		if strings.Contains(arg, "=") {
			pairs = append(pairs, arg)
		} else {
			files = append(files, arg)
		}
	}
	settings, _, err := c.mergeSettings(section, files, pairs)
	return settings, err
}

// mergeSettings returns the values that files and pairs give, and the keys that the files leave without a value.
func (c console) mergeSettings(section string, files, pairs []string) (map[string]string, []string, error) {
	settings := map[string]string{}
	var unset []string
	for _, path := range files {
		data, err := c.readFile(path)
		if err != nil {
			return nil, nil, fmt.Errorf("expected KEY=VALUE or a YAML file of settings: %w", err)
		}
		values, empty, err := charm.ParseConfigYAML(path, section, data)
		if err != nil {
			return nil, nil, err
		}
		if len(values)+len(empty) == 0 {
			c.Warnf("%s has no settings", path)
		}
		maps.Copy(settings, values)
		for _, key := range empty {
			delete(settings, key)
			unset = append(unset, key)
		}
	}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, nil, fmt.Errorf("expected KEY=VALUE, got %q", pair)
		}
		if path, fromFile := strings.CutPrefix(value, "@"); fromFile {
			data, err := c.readFile(path)
			if err != nil {
				return nil, nil, fmt.Errorf("cannot read the value of %q from a file: %w", key, err)
			}
			value = string(data)
		}
		if !utf8.ValidString(value) {
			return nil, nil, fmt.Errorf("the value of %q is not UTF-8 text", key)
		}
		settings[key] = value
	}
	isSet := func(key string) bool {
		_, set := settings[key]
		return set
	}
	return settings, slices.DeleteFunc(unset, isSet), nil
}

// maxFileSize limits a file that a command reads into memory. It is more than the controller accepts in one change.
const maxFileSize = 16 << 20

// readFile reads a file, or the command's input for "-".
func (c console) readFile(path string) ([]byte, error) {
	in := c.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", path, maxFileSize>>20)
	}
	return data, err
}

// settingsFlags are the flags that config and model-config share.
type settingsFlags struct {
	files, reset []string
}

func (f *settingsFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.files, "file", nil, "`path` of a YAML file of values to set, or - for standard input")
	cmd.Flags().StringSliceVar(&f.reset, "reset", nil, "`keys` to return to their defaults")
}

// isQuery reports whether the command line asks for all settings or one, and changes none.
func (f *settingsFlags) isQuery(args []string) bool {
	return len(f.files)+len(f.reset) == 0 && (len(args) == 0 || (len(args) == 1 && !strings.Contains(args[0], "=")))
}

// toSet returns the values that the command line sets. It adds to f.reset the keys that a file gives no value.
func (f *settingsFlags) toSet(c console, section string, pairs []string) (map[string]string, error) {
	set, unset, err := c.mergeSettings(section, f.files, pairs)
	f.reset = append(f.reset, unset...)
	for _, key := range f.reset {
		if _, both := set[key]; both {
			return nil, fmt.Errorf("cannot both set and reset %q", key)
		}
	}
	return set, err
}
