package main

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"
)

// roffEscapes also keeps dashes and quotes plain, so that examples can be pasted.
var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`)

func roff(text string) string {
	if strings.HasPrefix(text, ".") {
		return `\&` + roffEscapes.Replace(text)
	}
	return roffEscapes.Replace(text)
}

func (h *help) manPage(version string, date time.Time) []byte {
	page := fmt.Appendf(nil, ".TH %s 1 %s %q \"User Commands\"\n.nh\n.ad l\n", strings.ToUpper(program), date.Format(time.DateOnly), version)
	page = fmt.Appendf(page, ".SH NAME\n%s \\- %s\n", roff(program), roff(h.summary))
	for _, s := range h.sections {
		page = append(page, s.man()...)
	}
	return fmt.Appendf(page, ".SH SEE ALSO\nThe full manual is in\n.IR %s .\n", roff("/usr/share/doc/"+program))
}

func (s section) man() []byte {
	if len(s.flags) == 0 && len(s.lines) == 0 {
		return nil
	}
	customary := map[string]string{"": "DESCRIPTION", "Usage": "SYNOPSIS", "Exit codes": "EXIT STATUS"}
	var out bytes.Buffer
	fmt.Fprintf(&out, ".SH %s\n", cmp.Or(customary[s.title], strings.ToUpper(s.title)))
	for _, f := range s.flags {
		fmt.Fprintf(&out, ".TP\n\\fB%s\\fR", roff(strings.Join(f.names(), ", ")))
		if f.value != "" {
			fmt.Fprintf(&out, " \\fI%s\\fR", roff(f.value))
		}
		fmt.Fprintf(&out, "\n%s\n", roff(f.description))
	}
	if len(s.lines) == 0 {
		return out.Bytes()
	}
	if len(s.flags) > 0 {
		out.WriteString(".PP\n")
	}
	out.WriteString(".nf\n")
	for line := range strings.SplitSeq(strings.TrimRight(strings.Join(s.lines, "\n"), "\n"), "\n") {
		out.WriteString(roff(strings.TrimPrefix(line, "  ")) + "\n")
	}
	out.WriteString(".fi\n")
	return out.Bytes()
}
