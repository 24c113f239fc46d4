package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/dev/testbin"
)

var update = flag.Bool("update", false, "rewrite docs/reference/licences.md")

// accepted are the licences that the programs may link, each with a sentence that is only in it.
var accepted = map[string]string{
	"Apache-2.0":                      `apache license,? version 2\.0`,
	"BSD":                             `redistribution and use in source and binary forms`,
	"ISC":                             `permission to use, copy, modify, and(/or)? distribute this software`,
	"LGPL-3.0 with linking exception": `as a special exception to the gnu lesser general public license version 3`,
	"MIT":                             `permission is hereby granted, free of charge`,
	"Unlicense":                       `free and unencumbered software released into the public domain`,
}

func licencesOf(d dependency) (names []string) {
	text := strings.ToLower(strings.Join(strings.Fields(d.text), " "))
	for name, sentence := range accepted {
		if !regexp.MustCompile(sentence).MatchString(text) {
			continue
		}
		if name == "BSD" {
			if name = "BSD-2-Clause"; strings.Contains(text, "endorse or promote") {
				name = "BSD-3-Clause"
			}
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

const pageHead = `# Licences of dependencies

These are linked into ` + "`plenum`, `plenumd` or `plenum-hook`" + `, beside Go's standard library ` +
	`(BSD-3-Clause). Where a row has
several licences, different files have different ones. Of LXD only the parts below are linked; the rest of it is AGPL.
Each release has the full texts in ` + "`THIRD-PARTY-LICENCES`" + `.

This page is generated: ` + "`go test ./internal/dev/dist -run Licences -update`" + `.

| Code | Version | Licence |
|---|---|---|
`

func TestLicencesPage(t *testing.T) {
	testbin.DependOnSource(t, "go.mod")
	deps, err := dependencies(testbin.Source())
	if err != nil {
		t.Fatal(err)
	}
	page := pageHead
	for _, d := range deps {
		names := licencesOf(d)
		if len(names) == 0 {
			t.Fatalf("%s has none of the accepted licences:\n%.300s", d.path, d.text)
		}
		page += fmt.Sprintf("| %s | %s | %s |\n", d.path, d.version, strings.Join(names, ", "))
	}
	const path = "../../../docs/reference/licences.md"
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	saved, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(saved), page); diff != "" {
		t.Errorf("docs/reference/licences.md is out of date; run this test with -update:\n%s", diff)
	}
}
