package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCopyIsUpToDate(t *testing.T) {
	t.Chdir("..")
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(copyPath)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), string(want)); diff != "" {
		t.Errorf("the client's methods differ from the server's; run go generate ./internal/wire/agentrpc\n%s", diff)
	}
}
