package checkpoint

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
)

// Version is the format that Save writes.
const Version = 3

// A file of any version begins with the magic and its version, and ends with a checksum of
// all that comes before, so that any release can tell a newer file from a damaged one.
//
// From version 3, records lie between: each has a length, a check of that length, a
// payload, and a checksum of all of the file before it.
const (
	magic      = "STATROLL\x00"
	headerSize = len(magic) + 4
	lengthSize = 8
	sumSize    = 4
	frameSize  = lengthSize + sumSize // before a payload

	// afterSum is the checksum of any bytes that end with their own checksum.
	afterSum = 0x48674bc7
)

func checksum(sum uint32, parts ...[]byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	for _, part := range parts {
		sum = crc32.Update(sum, table, part)
	}
	return sum
}

// frame returns what comes before a payload. Its check starts from the checksum
// of the record before, so that no record of another file can pass for the next.
func frame(previous uint32, length uint64) []byte {
	b := binary.LittleEndian.AppendUint64(nil, length)
	return binary.LittleEndian.AppendUint32(b, checksum(previous, b))
}

// firstRecord returns the parts of a whole file, and its checksum.
func firstRecord(payload [][]byte) (parts [][]byte, sum uint32) {
	header := binary.LittleEndian.AppendUint32([]byte(magic), Version)
	parts, sum = record(checksum(0, header), 0, payload)
	return slices.Insert(parts, 0, header), sum
}

// laterRecord returns the parts that follow a record with the previous checksum, and their own.
func laterRecord(previous uint32, payload [][]byte) (parts [][]byte, sum uint32) {
	return record(afterSum, previous, payload)
}

func record(sumSoFar, previous uint32, payload [][]byte) (parts [][]byte, sum uint32) {
	var length uint64
	for _, part := range payload {
		length += uint64(len(part))
	}
	parts = append([][]byte{frame(previous, length)}, payload...)
	sum = checksum(sumSoFar, parts...)
	return append(parts, binary.LittleEndian.AppendUint32(nil, sum)), sum
}

// Parse returns the payloads in a file's bytes, oldest first, and their version.
func Parse(data []byte) (version uint32, payloads [][]byte, err error) {
	if len(data) < headerSize+sumSize || !bytes.HasPrefix(data, []byte(magic)) {
		return 0, nil, fmt.Errorf("%w: no header", ErrCorrupt)
	}
	switch version = binary.LittleEndian.Uint32(data[len(magic):]); {
	case version == Version:
		payloads, err = parseRecords(data)
		return version, payloads, err
	case checksum(0, data) != afterSum:
		return 0, nil, fmt.Errorf("%w: wrong checksum", ErrCorrupt)
	case version > Version:
		return 0, nil, fmt.Errorf("%w: format %d, and this one reads %d", ErrNewer, version, Version)
	case version == 0:
		return 0, nil, fmt.Errorf("%w: no version", ErrCorrupt)
	}
	return version, [][]byte{data[headerSize : len(data)-sumSize]}, nil
}

// parseRecords leaves out a last record that a crash may have torn. That cannot be the first,
// which is synced before the file gets its name.
func parseRecords(data []byte) (payloads [][]byte, err error) {
	rest, sumSoFar, previous := data[headerSize:], checksum(0, data[:headerSize]), uint32(0)
	for len(rest) >= frameSize+sumSize {
		length := binary.LittleEndian.Uint64(rest)
		if !startsWithFrame(rest, previous) || length > uint64(len(rest)-frameSize-sumSize) {
			break
		}
		end := frameSize + int(length)
		sum := binary.LittleEndian.Uint32(rest[end:])
		if checksum(sumSoFar, rest[:end]) != sum {
			break
		}
		payloads, rest = append(payloads, rest[frameSize:end]), rest[end+sumSize:]
		sumSoFar, previous = afterSum, sum
	}
	if payloads == nil || hasLaterRecord(rest, previous) {
		return nil, fmt.Errorf("%w: wrong checksum", ErrCorrupt)
	}
	return payloads, nil
}

func startsWithFrame(data []byte, previous uint32) bool {
	return bytes.HasPrefix(data, frame(previous, binary.LittleEndian.Uint64(data)))
}

// hasLaterRecord reports whether anything follows an unsound record. Nothing is appended after a
// torn one, so that record was whole once, and has been damaged since.
func hasLaterRecord(unsound []byte, previous uint32) bool {
	if len(unsound) < frameSize+sumSize {
		return false
	}
	if startsWithFrame(unsound, previous) {
		return binary.LittleEndian.Uint64(unsound) < uint64(len(unsound)-frameSize-sumSize)
	}
	for at := frameSize + sumSize; at+frameSize <= len(unsound); at++ {
		rest := unsound[at:]
		length := binary.LittleEndian.Uint64(rest)
		if length > 0 && length < uint64(len(rest)) && startsWithFrame(rest, binary.LittleEndian.Uint32(unsound[at-sumSize:])) {
			return true
		}
	}
	return false
}
