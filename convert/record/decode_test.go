package record

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

func TestDecode(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	for name, tt := range map[string]struct {
		encoding   encoding.Encoding
		text, want string
	}{
		"gbk":                  {simplifiedchinese.GBK, "a\xcd\xbc\x81\x5c\n", "a图乗\n"},
		"bad gbk":              {simplifiedchinese.GBK, "\x81,\xcd\xbc\xff\n\xcd", "\xff81\xff,图\xffff\xff\n\xffcd\xff"},
		"real U+FFFD, gb18030": {simplifiedchinese.GB18030, "\x84\x31\xa4\x37\x81\n", "\uFFFD\xff81\xff\n"},
		"real U+FFFD, utf-16":  {utf16, "\xfd\xff\x3d\xd8\x00\xde", "\uFFFD😀"},
		"lone surrogate":       {utf16, "\x0a\xd8\n\x00a", "\xff0ad8\xff\n\xff61\xff"},
		"many reads":           {utf16, strings.Repeat("\xfe\x56", 100_000), strings.Repeat("图", 100_000)},
	} {
		for _, size := range []int{1, 3, ReadSize} {
			in := NewInput(pieces{strings.NewReader(tt.text), size}).Decode(tt.encoding)
			if got := string(in.Peek(MaxRow)); got != tt.want {
				t.Errorf("%s in reads of %d: got %.40q, want %.40q", name, size, got, tt.want)
			}
		}
	}
}
