package cmdline

import (
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"mongo-sink/internal/advice"
)

// Parse reads args, which leave out the program's name. Flags may follow files.
// Every error is a usage error, and shows no flag's value.
func Parse(args []string) (*cli.Context, error) {
	ordered, err := order(args)
	if err != nil {
		return nil, err
	}
	var parsed *cli.Context
	app := &cli.App{
		HideHelp: true, HideVersion: true, DisableSliceFlagSeparator: true,
		Writer: io.Discard, ErrWriter: io.Discard,
		OnUsageError: func(_ *cli.Context, err error, _ bool) error { return advice.Usagef("%w", err) },
		Action:       func(c *cli.Context) error { parsed = c; return nil },
	}
	for _, g := range groups {
		for _, f := range g.flags {
			switch {
			case f.name == "help", f.name == "version": // answered before parsing
			case f.value == "":
				app.Flags = append(app.Flags, &cli.BoolFlag{Name: f.name})
			case f.repeats:
				app.Flags = append(app.Flags, &cli.StringSliceFlag{Name: f.name, KeepSpace: true})
			default:
				app.Flags = append(app.Flags, &cli.StringFlag{Name: f.name})
			}
		}
	}
	return parsed, app.Run(append([]string{"mongo-sink"}, ordered...))
}

// Asks reports whether args hold the flag spelled as one of spellings, without
// judging the rest of them.
func Asks(args []string, spellings ...string) bool {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		for _, spelling := range spellings {
			name, value, pair := strings.Cut(spelling, "=")
			if arg == spelling || pair && arg == name && i+1 < len(args) && args[i+1] == value {
				return true
			}
		}
	}
	return false
}

// AsksForHelp is false of -h before a word, which is how mongoimport is given a
// host: a script that does so must not exit 0.
func AsksForHelp(args []string) bool {
	i := slices.Index(args, "-h")
	return Asks(args, "--help", "-help") || Asks(args, "-h") && (i == len(args)-1 || strings.HasPrefix(args[i+1], "-"))
}

// order spells every flag as --name=value and moves the files behind them, as
// the library stops at the first file. It catches the slips that the library
// would pass in silence.
func order(args []string) ([]string, error) {
	var flags, files []string
	given := map[string]string{}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			files = append(files, args[i+1:]...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' {
			files = append(files, arg)
			continue
		}
		name, value, joined := split(arg)
		f, known := find(name)
		switch {
		case !known:
			return nil, unknown(arg, name)
		case name == "h":
			return nil, advice.Hint(advice.Usagef("-h shows the help, and takes no host"), "%s", elsewhere["host"])
		case joined:
		case f.value == "":
			value = "true"
		case i+1 == len(args) || isLongFlag(args[i+1]):
			return nil, advice.Usagef("--%s needs a value: %s", f.name, f.value)
		default:
			i++
			value = args[i]
		}
		// An empty value is mostly a shell variable that was never set.
		if value == "" && f.name != "null" {
			return nil, advice.Usagef("--%s has an empty value", f.name)
		}
		if earlier, again := given[f.name]; again && !f.repeats && earlier != value {
			return nil, advice.Usagef("--%s is given twice", f.name)
		}
		given[f.name] = value
		flags = append(flags, "--"+f.name+"="+value)
	}
	return append(append(flags, "--"), files...), nil
}

// split takes apart --name, --name=value, -n, -n=value and -nvalue.
func split(arg string) (name, value string, joined bool) {
	name, value, joined = strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	if _, known := find(name); !known && arg[1] != '-' {
		if f, short := find(arg[1:2]); short && f.value != "" {
			return f.short, arg[2:], true
		}
	}
	return name, value, joined
}

func find(name string) (flag, bool) {
	for _, g := range groups {
		for _, f := range g.flags {
			if name == f.name || name != "" && name == f.short {
				return f, true
			}
		}
	}
	return flag{}, false
}

func isLongFlag(arg string) bool {
	spelled, long := strings.CutPrefix(arg, "--")
	name, _, _ := strings.Cut(spelled, "=")
	_, known := find(name)
	return long && known
}

func unknown(arg, name string) error {
	arg, _, _ = strings.Cut(arg, "=")
	err := advice.Hint(advice.Usagef("unknown flag %s", advice.Quote(arg)), "--help lists the flags")
	if hint, ok := elsewhere[name]; ok {
		return advice.Hint(err, "%s", hint)
	}
	var known []string
	for _, g := range groups {
		for _, f := range g.flags {
			known = append(known, "--"+f.name)
		}
	}
	return advice.Suggest(err, "--"+name, known)
}
