package secret

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// maxSize limits the size of one revision's content, with its values in base64.
const maxSize = 1_000_000

// Base64 is the suffix of a key whose value is given, or wanted, in base64.
const Base64 = "#base64"

var keyPattern = regexp.MustCompile(`^[a-z](?:-?[a-z0-9]){2,}$`)

// CheckContent returns an error if a key is not valid or the content is too large.
func CheckContent(content api.SecretContent) error {
	size := 0
	for _, key := range slices.Sorted(maps.Keys(content)) {
		if !keyPattern.MatchString(key) {
			return fmt.Errorf("key %q not valid: "+
				"use 3 or more lower-case letters, digits and single hyphens, with a letter first", key)
		}
		size += len(key) + base64.StdEncoding.EncodedLen(len(content[key]))
	}
	if size > maxSize {
		return fmt.Errorf("the secret would take %d bytes in base64, and the limit is %d", size, maxSize)
	}
	return nil
}

// ParseContent reads a YAML or JSON file, if one is named, and then arguments that
// are each KEY=VALUE, KEY#base64=VALUE or KEY#file=PATH.
func ParseContent(file string, args []string, read func(path string) ([]byte, error)) (api.SecretContent, error) {
	content := api.SecretContent{}
	if file != "" {
		if err := addFile(content, file, read); err != nil {
			return nil, fmt.Errorf("cannot read the secret: %w", err)
		}
	}
	for i, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, fmt.Errorf("expected KEY=VALUE as item %d of the secret", i+1)
		}
		if err := add(content, key, value, read); err != nil {
			return nil, err
		}
	}
	return content, CheckContent(content)
}

func addFile(content api.SecretContent, path string, read func(string) ([]byte, error)) error {
	data, err := read(path)
	if err != nil {
		return err
	}
	values, err := yamldoc.Strings(path, data)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := add(content, key, values[key], read); err != nil {
			return err
		}
	}
	return nil
}

func add(content api.SecretContent, key, value string, read func(string) ([]byte, error)) (err error) {
	if key, ok := strings.CutSuffix(key, Base64); ok {
		if content[key], err = base64.StdEncoding.DecodeString(value); err != nil {
			return fmt.Errorf("the value of %q is not valid base64", key)
		}
		return nil
	}
	if key, ok := strings.CutSuffix(key, "#file"); ok {
		if content[key], err = read(value); err != nil {
			return fmt.Errorf("cannot read the value of %q: %w", key, err)
		}
		return nil
	}
	content[key] = []byte(value)
	return nil
}

// Text returns content for output as JSON or YAML. A value that is not valid UTF-8 is returned as KEY#base64, which
// ParseContent reads back.
func Text(content api.SecretContent) map[string]string {
	text := make(map[string]string, len(content))
	for key, value := range content {
		if utf8.Valid(value) {
			text[key] = string(value)
		} else {
			text[key+Base64] = base64.StdEncoding.EncodeToString(value)
		}
	}
	return text
}
