package logline

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/statroll/statroll/internal/putbucket"
)

// Lines of store.log and broker.log name no stat, so they are given one.
const (
	// StoreRates has a Rate row for each of RateKeys.
	StoreRates = "STORETPS"
	// PutLatency has a Counter row of puts for each of putbucket.All.
	PutLatency = "PAGECACHERT"
	// DailyTotals has one Counter row for a Day, with the key "put" or "get".
	DailyTotals = "YESTERDAY"
)

// RateKeys are the keys of StoreRates, in the order of the line.
var RateKeys = [...]string{"put_tps", "get_found_tps", "get_miss_tps", "get_transferred_tps"}

// shapes are the lines that one marker identifies. Each reads what follows it.
var shapes = []struct {
	marker []byte
	read   func(p *Parser, rest []byte, ended bool) error
}{
	{[]byte("[" + StoreRates + "]"), (*Parser).storeRates},
	{[]byte("[" + PutLatency + "]"), (*Parser).putLatency},
	{[]byte("yesterday put message total:"), dailyTotal("put")},
	{[]byte("yesterday get message total:"), dailyTotal("get")},
}

// shapeMarkers are the markers of those lines.
var shapeMarkers = []string{"[" + StoreRates + "]", "[" + PutLatency + "]", " message total:"}

// usualRows is the most rows that a line of RocketMQ's has.
const usualRows = len(putbucket.All)

// storeRates reads " put_tps 1.0 get_found_tps 0.0 …". Any rate may be blank.
func (p *Parser) storeRates(text []byte, ended bool) error {
	if !ended {
		return ErrCut
	}
	p.line.Stat = StoreRates
	for _, key := range RateKeys {
		name, rest := word(text)
		if RateKey(string(name)) != key {
			return fmt.Errorf("%s is missing", key)
		}
		text = rest
		f := Figures{Kind: Rate}
		if value, rest := word(text); len(value) > 0 && !bytes.HasSuffix(value, []byte("_tps")) {
			if !f.setDecimal(&f.TPS, HasTPS, value) {
				return badFigure(name, value)
			}
			text = rest
		}
		p.addRow([]byte(key), f)
	}
	return nil
}

// RateKey returns the key of StoreRates for either spelling of a rate's name.
// RocketMQ added the second "r" in 5.0.
func RateKey(name string) string {
	if name == "get_transfered_tps" { //nolint:misspell // RocketMQ 4's spelling
		return "get_transferred_tps"
	}
	return name
}

// putLatency reads " TotalPut 3, PutMessageDistributeTime [<=0ms]:3 …".
func (p *Parser) putLatency(text []byte, ended bool) error {
	text, ok := cut(trimLeft(text), "TotalPut ")
	value, text := word(text)
	total, whole := parseWhole(bytes.TrimSuffix(value, []byte(",")))
	if name, rest := word(text); ok && whole && string(name) == "PutMessageDistributeTime" {
		text = rest
	} else {
		return errors.New("TotalPut is missing")
	}

	p.line.Stat = PutLatency
	for _, bucket := range putbucket.All {
		value, text = word(text)
		key, count, _ := bytes.Cut(bytes.TrimPrefix(value, []byte("[")), []byte("]:"))
		if string(key) != bucket.Key {
			return fmt.Errorf("the bucket [%s] is missing", bucket.Key)
		}
		f := Figures{Kind: Counter}
		if !f.setWhole(&f.Sum, HasSum, count) {
			return badFigure(key, count)
		}
		total -= f.Sum
		p.addRow(key, f)
	}
	// The total vouches for the last bucket.
	if !ended && total != 0 {
		return ErrCut
	}
	return nil
}

// dailyTotal returns the reader of the number in "yesterday put message total: 1".
func dailyTotal(key string) func(*Parser, []byte, bool) error {
	return func(p *Parser, text []byte, ended bool) error {
		if !ended {
			return ErrCut
		}
		f := Figures{Kind: Counter, Window: Day}
		if value := trimLeft(text); !f.setWhole(&f.Sum, HasSum, value) {
			return badFigure([]byte("total"), value)
		}
		p.line.Stat = DailyTotals
		p.addRow([]byte(key), f)
		return nil
	}
}
