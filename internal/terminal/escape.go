// Package terminal keeps text from a cluster or a file from acting on a terminal.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// acts reports whether a character moves the cursor, begins an escape sequence or reorders a line.
func acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Text writes control characters as Go does, such as \x1b, and keeps line ends and tabs.
func Text(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

// Line escapes those too, for a name or a table's cell, which must not forge a line or a column.
func Line(text string) string { return escape(text, "") }

func escape(text, kept string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if acts(r) && !strings.ContainsRune(kept, r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// JSON escapes the control characters that encoding/json leaves. The document means the same.
func JSON(document []byte) []byte {
	out := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r > ' ' && acts(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
