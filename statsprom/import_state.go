package statsprom

import (
	"bytes"
	"encoding/gob"
)

// storedImport is what lets another process count on from an import's last reading.
type storedImport struct {
	Process          process
	Reading, Resumed int64
	Complete         bool
	Families         map[familyID][]baseline
	Omitted          []familyID
}

// MarshalBinary implements [bridge.Import].
func (im *importer) MarshalBinary() ([]byte, error) {
	im.mu.Lock()
	defer im.mu.Unlock()
	stored := storedImport{im.process, im.reading, im.resumed, im.complete, map[familyID][]baseline{}, nil}
	for id, f := range im.families {
		var all []baseline
		for _, s := range f.series {
			if id.Type != gauge {
				all = append(all, s.baseline)
			}
		}
		if f.omitted {
			stored.Omitted = append(stored.Omitted, id)
		} else if all != nil {
			stored.Families[id] = all
		}
	}
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(stored)
	return b.Bytes(), err
}

// UnmarshalBinary implements [bridge.Import]. After an error the import is unchanged.
func (im *importer) UnmarshalBinary(data []byte) error {
	var stored storedImport
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&stored); err != nil {
		return err
	}
	im.mu.Lock()
	defer im.mu.Unlock()
	im.process, im.reading, im.resumed, im.complete = stored.Process, stored.Reading, stored.Resumed, stored.Complete
	for _, id := range stored.Omitted {
		im.families[id] = &importedFamily{familyID: id, omitted: true, series: map[string]*importedSeries{}}
	}
	for id, all := range stored.Families {
		f := &importedFamily{familyID: id, series: make(map[string]*importedSeries, len(all))}
		for _, b := range all {
			f.series[b.Key] = &importedSeries{baseline: b}
		}
		im.families[id] = f
	}
	return nil
}
