package main

import (
	"strings"
	"testing"
)

func TestDemoShowsTheLastRowOfTheRepeatedKey(t *testing.T) {
	t.Setenv("MONGO_SINK_PASSWORD", "meant for the reader's own server")
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{"holds 5 documents", `"scorea": 99`, `"taglist": []`} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %s:\n%s", want, &out)
		}
	}
}
