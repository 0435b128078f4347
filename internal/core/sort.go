package core

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// sortEntries sorts keys by their printed form.
//
// Keys lie all over the heap, and a sort that compared them there would wait for memory at
// each step. So this one copies eight bytes of each key, sorts by those, and goes on to the
// next eight only among the keys that agree.
func sortEntries[B any](list []*entry[B]) {
	if len(list) < 64 {
		slices.SortFunc(list, compareEntries)
		return
	}
	unsorted, words := slices.Clone(list), make([]keyWord, 2*len(list))
	for i := range list {
		words[i].index = i
	}
	sortWords(unsorted, words[:len(list)], words[len(list):], 0)
	for i := range list {
		list[i] = unsorted[words[i].index]
	}
}

// keyWord is eight bytes of the key at an index, padded with zeros, which no printed key has.
type keyWord struct {
	word  uint64
	index int
}

// sortWords sorts keys that agree before an offset. Spare is as long as words.
func sortWords[B any](keys []*entry[B], words, spare []keyWord, offset int) {
	for i := range words {
		var word [8]byte
		if text := keys[words[i].index].Text(); len(text) >= offset+8 {
			word = [8]byte([]byte(text[offset : offset+8]))
		} else if len(text) > offset {
			copy(word[:], text[offset:])
		}
		words[i].word = binary.BigEndian.Uint64(word[:])
	}
	radixSort(words, spare)
	for len(words) > 0 {
		equal := 1
		for equal < len(words) && words[equal].word == words[0].word {
			equal++
		}
		if equal > 1 && words[0].word != 0 {
			sortWords(keys, words[:equal], spare[:equal], offset+8)
		}
		words = words[equal:]
	}
}

// radixSort makes a pass for each byte in which the words differ, from the last.
func radixSort(words, spare []keyWord) {
	if len(words) < 128 {
		slices.SortFunc(words, func(a, b keyWord) int { return cmp.Compare(a.word, b.word) })
		return
	}
	var differ uint64
	for _, w := range words {
		differ |= w.word ^ words[0].word
	}
	from, to := words, spare
	for shift := 0; shift < 64; shift += 8 {
		if uint8(differ>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, w := range from {
			next[uint8(w.word>>shift)]++
		}
		start := 0
		for b, count := range next {
			next[b], start = start, start+count
		}
		for _, w := range from {
			b := uint8(w.word >> shift)
			to[next[b]] = w
			next[b]++
		}
		from, to = to, from
	}
	copy(words, from)
}
