package goclienttest

import (
	"regexp"
	"time"

	"github.com/juju/names/v4"
)

// forms are the kinds of string that the client parses.
var forms = map[string]func(string) bool{
	"<text>":      func(text string) bool { return text != "" },
	"<uuid>":      names.IsValidModel,
	"<version>":   regexp.MustCompile(`^\d+\.\d+(\.|-[a-z]+)\d+(\.\d+)?$`).MatchString,
	"<secret>":    regexp.MustCompile(`^secret:(//[0-9a-f-]{36}/)?[0-9a-v]{19}[0g]$`).MatchString,
	"<signature>": regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString,
	"<tag>": func(text string) bool {
		_, err := names.ParseTag(text)
		return err == nil
	},
	"<time>": func(text string) bool {
		_, err := time.Parse(time.RFC3339, text)
		return err == nil
	},
}

// parsedKeys are the keys whose values the client parses, wherever they are in a reply. Each must be absent, null or
// of its form; an empty string is not.
var parsedKeys = map[string]string{
	"since": "<time>", "enqueued": "<time>", "started": "<time>", "completed": "<time>", "timestamp": "<time>",
	"create-time": "<time>", "update-time": "<time>", "expire-time": "<time>", "latest-expire-time": "<time>",
	"next-rotate-time": "<time>", "controller-timestamp": "<time>", "last-connection": "<time>",

	"server-version": "<version>", "agent-version": "<version>", "min-juju-version": "<version>",

	"controller-tag": "<tag>", "cloud-tag": "<tag>", "cloud-credential-tag": "<tag>", "source-model-tag": "<tag>",

	"uri": "<secret>", "signature": "<signature>",
}

// freeForm are the keys under which the user or a charm chooses the keys.
var freeForm = map[string]bool{
	"config": true, "application-config": true, "annotations": true, "output": true, "parameters": true,
	"params": true, "data": true, "relation-data": true,
}

func checkParsedKeys(parent string, value any) error {
	items, _ := value.([]any)
	for _, item := range items {
		if err := checkParsedKeys(parent, item); err != nil {
			return err
		}
	}
	fields, _ := value.(map[string]any)
	for key, field := range fields {
		var err error
		if form := parsedKeys[key]; form != "" && field != nil {
			err = match(parent+"."+key, form, field)
		} else if !freeForm[key] {
			err = checkParsedKeys(key, field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
