package remote

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestDamagedPlenumdDoesNotPassForSuccess(t *testing.T) {
	for content, want := range map[string]string{
		"": "is damaged", "\x00\x00\x00\x00": "is damaged", "\x7fELF\x02": "is damaged",
		"#!/bin/sh\necho \"ran $*\"": "ran uninstall machine --only ID",
	} {
		dir := t.TempDir()
		binary := filepath.Join(dir, "plenumd")
		if err := os.WriteFile(binary, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
		script := exec.Command("sh", "-ec", uninstall, "sh", binary, dir, "machine", "ID", runDaemon)
		output, err := script.CombinedOutput()
		if !strings.Contains(string(output), want) || (err != nil) != (want == "is damaged") {
			t.Errorf("with the plenumd %q, the script printed %q and ended with %v", content, output, err)
		}
	}
}
