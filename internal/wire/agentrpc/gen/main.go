// Command gen writes agent/api's copy of the declarations in package agentrpc. It runs in that package's directory.
package main

import (
	"bytes"
	"go/format"
	"log"
	"os"
	"regexp"
	"slices"
)

const (
	sourcePath = "methods.go"
	copyPath   = "../../../agent/api/methods_gen.go"

	header = "// Code generated from internal/wire/agentrpc/methods.go by go generate. DO NOT EDIT.\n\n"
)

var (
	// apiReference matches the import of agent/api, and the qualifier of its types.
	apiReference = regexp.MustCompile(`\t".*/agent/api"\n|\bapi\.`)

	// variableInitial matches the first letter of a name in a var block.
	variableInitial = regexp.MustCompile(`(?m)^\t[A-Z]`)
)

func main() {
	content, err := generate()
	if err != nil {
		log.Fatalf("cannot copy %s: %v", sourcePath, err)
	}
	if err := os.WriteFile(copyPath, content, 0o644); err != nil {
		log.Fatal(err)
	}
}

// generate returns the source file as part of package api, with its variables unexported.
func generate() ([]byte, error) {
	source, err := os.ReadFile(sourcePath)
	if err != nil {
		return nil, err
	}
	source = bytes.Replace(source, []byte("package agentrpc"), []byte("package api"), 1)
	source = apiReference.ReplaceAll(source, nil)
	source = variableInitial.ReplaceAllFunc(source, bytes.ToLower)
	return format.Source(slices.Concat([]byte(header), source))
}
