package keytable

import (
	"strings"
	"unsafe"

	"github.com/statroll/statroll/internal/keytext"
)

// Key is a key's labels in two forms: raw, joined as they are, and printed. It
// takes 48 bytes, so that the word which a record writes fits on its cache line.
type Key struct {
	inline  [inlineBytes]byte // the start of the raw form, and of the printed one after it
	hash    uint32
	rawLen  uint16
	textLen uint16 // 0 if the two forms are the same; see ambiguous
	forms   *byte  // both forms: in inline if they fit
}

const inlineBytes = 32

// ambiguous is set in textLen if one of several labels holds the separator, so
// that the raw form does not say where they end.
const ambiguous = 1 << 15

// MaxBytes is the limit on a key's raw form.
const MaxBytes = 1024

// Fits reports whether labels are short enough for a key.
func Fits(labels []string) bool {
	size := len(labels) - 1
	for _, label := range labels {
		size += len(label)
	}
	return size <= MaxBytes
}

// Fill makes a zero k this table's key for labels that fit. It must not be copied afterwards.
func (t *Table) Fill(k *Key, labels []string) { t.FillHashed(k, t.Hash(labels), labels) }

// FillHashed is Fill, given the labels' Hash.
func (t *Table) FillHashed(k *Key, hash uint32, labels []string) {
	k.hash, k.forms = hash, &k.inline[0]
	if len(labels) == 1 && len(labels[0]) <= inlineBytes && keytext.IsPlain(labels[0]) {
		k.rawLen = uint16(copy(k.inline[:], labels[0]))
		return
	}
	var scratch [128]byte
	forms := scratch[:0]
	for i, label := range labels {
		if i > 0 {
			forms = append(forms, keytext.Separator)
		}
		forms = append(forms, label...)
		if len(labels) > 1 && strings.IndexByte(label, keytext.Separator) >= 0 {
			k.textLen = ambiguous
		}
	}
	raw := len(forms)
	// Escaping only lengthens a key, so forms of equal length are equal.
	if forms = t.AppendText(forms, labels); len(forms) == 2*raw {
		forms = forms[:raw]
	}
	k.rawLen = uint16(raw)
	k.textLen |= uint16(len(forms) - raw)
	if copy(k.inline[:], forms) < len(forms) {
		k.forms = unsafe.StringData(string(forms))
	}
}

// AppendText appends the printed form of a key of this table.
func (t *Table) AppendText(dst []byte, labels []string) []byte {
	if t.Verbatim && len(labels) == 1 {
		return append(dst, labels[0]...)
	}
	return keytext.Append(dst, labels)
}

func (k *Key) raw() string {
	if int(k.rawLen) <= len(k.inline) {
		return unsafe.String(&k.inline[0], k.rawLen) // spares waiting for the pointer
	}
	return unsafe.String(k.forms, k.rawLen)
}

// Text returns the printed form.
func (k *Key) Text() string {
	if k.textLen == 0 {
		return unsafe.String(k.forms, k.rawLen)
	}
	return unsafe.String(k.forms, k.rawLen+k.textLen&^ambiguous)[k.rawLen:]
}

// Printed returns a key that prints as text, and that only [Table.FindFunc] can find.
func Printed(text string, hash uint32) Key {
	return Key{hash: hash, rawLen: uint16(len(text)), forms: unsafe.StringData(text)}
}

// Hash returns the key's hash in its table.
func (k *Key) Hash() uint32 { return k.hash }

// matches compares with several labels, as many as the table has.
func (k *Key) matches(labels []string) bool {
	if k.textLen&ambiguous != 0 {
		return keytext.Matches(k.Text(), labels)
	}
	rest := k.raw()
	for i, label := range labels {
		if i > 0 {
			if rest == "" || rest[0] != keytext.Separator {
				return false
			}
			rest = rest[1:]
		}
		if len(rest) < len(label) || rest[:len(label)] != label {
			return false
		}
		rest = rest[len(label):]
	}
	return rest == ""
}
