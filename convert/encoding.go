package convert

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"mongo-sink/convert/record"
	"mongo-sink/internal/advice"
)

// marks lists the byte order marks, each before any that it starts with.
var marks = []struct {
	prefix   string
	encoding encoding.Encoding // nil is UTF-8
}{
	{record.BOM, nil},
	{"\xFF\xFE\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xFE\xFF", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xFF\xFE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xFE\xFF", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

const saveAsCSV = "save the sheet as CSV first"

// binaries lists what people take for text, by its first bytes.
var binaries = []struct{ prefix, name, fix string }{
	{"\x1F\x8B", "compressed with gzip", "pipe it through gzip -dc, or give it as a FILE named .gz"},
	{"\x28\xB5\x2F\xFD", "compressed with zstd", "pipe it through zstd -dc, or give it as a FILE named .zst"},
	{"BZh91AY&SY", "compressed with bzip2", "pipe it through bzip2 -dc"},
	{"\xFD7zXZ\x00", "compressed with xz", "pipe it through xz -dc"},
	{"\x04\x22\x4D\x18", "compressed with lz4", "pipe it through lz4 -dc"},
	{"PK\x03\x04", "a spreadsheet (.xlsx, .ods) or a zip archive", saveAsCSV + ", or pipe the archive through funzip"},
	{"\xD0\xCF\x11\xE0\xA1\xB1", "an Excel spreadsheet (.xls)", saveAsCSV},
	{"PAR1\x15", "a Parquet file", "export it as CSV or JSON first"},
}

// lookUpEncoding returns the encoding that --encoding names, or nil for UTF-8.
func lookUpEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	e, err := htmlindex.Get(name)
	// The decoder needs an encoding without shift states.
	if err != nil || e == encoding.Replacement || e == japanese.ISO2022JP {
		return nil, advice.Hint(advice.Usagef("unknown --encoding %s", advice.Quote(name)),
			"give a name such as gbk, gb18030, big5, shift_jis, euc-kr, windows-1252 or utf-16le")
	}
	if e == unicode.UTF8 {
		return nil, nil
	}
	return e, nil
}

// sourceEncoding returns the encoding of in, or nil for UTF-8.
func sourceEncoding(in *record.Input, flag string) (encoding.Encoding, error) {
	for _, m := range marks {
		if in.HasPrefix(m.prefix) {
			return m.encoding, nil
		}
	}
	for _, b := range binaries {
		if in.HasPrefix(b.prefix) {
			return nil, advice.Hint(advice.Usagef("the input is %s", b.name), "%s", b.fix)
		}
	}
	if flag == "" {
		return nil, refuseUnmarkedUTF16(in)
	}
	return lookUpEncoding(flag)
}

// refuseUnmarkedUTF16 stops text that would pass as UTF-8 full of NULs.
func refuseUnmarkedUTF16(in *record.Input) error {
	if b := in.Peek(1); len(b) == 0 || b[0] == '\n' {
		return nil
	}
	for i, name := range []string{"utf-16be", "utf-16le"} {
		if b := in.Peek(2); len(b) < 2 || b[i] != 0 || b[1-i] == 0 || b[1] == '\n' {
			continue
		}
		if b := in.Peek(4); len(b) >= 4 && b[2+i] == 0 {
			return advice.Hint(advice.Usagef("the input looks like UTF-16 without a byte order mark"), "give --encoding %s", name)
		}
	}
	return nil
}

// checkDecoded returns an error if decoding marked any bytes of a row as invalid.
func checkDecoded(raw []byte) error {
	i := bytes.IndexByte(raw, record.BadBytes)
	if i < 0 {
		return nil
	}
	bad, _, _ := bytes.Cut(raw[i+1:], []byte{record.BadBytes})
	return advice.Hint(fmt.Errorf("0x%s is not valid in the input's encoding", bad), "check --encoding")
}
