package sshkey_test

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/sshkey"
	"github.com/plenum-agents/plenum/internal/base/sshkey/sshkeytest"
)

const first = sshkeytest.First

func TestParse(t *testing.T) {
	const options = `from="10.0.0.1,10.0.0.2",command="echo a  b" `
	for text, want := range map[string]string{
		first:                             first,
		"\ufeff" + first + " me@host\r\n": first + " me@host",
		"# mine\n\n  " + first + "\tMy old laptop \n": first + " My old laptop",
		options + first + " me":                       options + first + " me",
	} {
		if key, err := sshkey.Parse(text); err != nil || key.String() != want {
			t.Errorf("%q gives %+v, %v; want %q", text, key, err, want)
		}
	}
	for text, want := range map[string]string{
		"":                                 "expected the text of a public key",
		"~/.ssh/id_rsa.pub":                "expected the text of a public key",
		first[:len(first)-8]:               "expected the text of a public key",
		first + "\n" + sshkeytest.Second:   "more than one line",
		first + " a\r" + sshkeytest.Second: "control character",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA": "it is a private key",
	} {
		if _, err := sshkey.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives the error %v, want %q", text, err, want)
		}
	}
}

func TestMatches(t *testing.T) {
	key, err := sshkey.Parse(first + " me@host")
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]bool{
		"me@host": true, first + " another comment": true, sshkeytest.FirstSHA256: true,
		sshkeytest.FirstMD5: true, "MD5:" + sshkeytest.FirstMD5: true,
		"": false, "me": false, sshkeytest.Second + " me@host": false,
	} {
		if key.Matches(id) != want {
			t.Errorf("that %q matches is not %v", id, want)
		}
	}
}
