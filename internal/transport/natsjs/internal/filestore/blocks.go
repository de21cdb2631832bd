package filestore

import (
	"bytes"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	blocksDir   = "msgs"
	blockSuffix = ".blk"
)

func blockFile(number int) string { return filepath.Join(blocksDir, strconv.Itoa(number)+blockSuffix) }

func blockChecksum(stream string, number int) hash.Hash64 {
	return newChecksum(stream + "-" + strconv.Itoa(number))
}

// blockNumbers lists a stream's blocks, oldest first, and adds up their sizes.
func blockNumbers(streamDir string) (numbers []int, size int64, err error) {
	entries, err := os.ReadDir(filepath.Join(streamDir, blocksDir))
	if err != nil {
		return nil, 0, unlessMissing(err)
	}
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), blockSuffix)
		number, err := strconv.Atoi(name)
		if !isBlock || err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, 0, err
		}
		numbers, size = append(numbers, number), size+info.Size()
	}
	slices.Sort(numbers)
	return numbers, size, nil
}

// contents is what the blocks of a stream hold.
type contents struct {
	stored     positions // of whole records of messages, removed or not
	tombstones positions
	gaps       []gap
	damaged    []int // the blocks with damaged bytes
	compressed bool  // the blocks cannot be checked
	// newest is the position of the last message read, and open what has been passed since.
	newest uint64
	open   gap
	block  int // the one that has that message
}

// gap is positions that have no record, between two that have.
type gap struct {
	positions positions
	// damagedBytes lie where the records would be, and absentBlocks counts the block numbers that are passed over.
	damagedBytes, absentBlocks int
	// betweenBlocks is set if the records around the gap are in different files.
	betweenBlocks bool
	// claimed has the positions that the heads of damaged records give, where they continue the sequence.
	claimed positions
}

func readBlocks(streamDir, stream string, numbers []int) (*contents, error) {
	c := &contents{}
	var buffer bytes.Buffer
	previous := 0
	for _, number := range numbers {
		if err := readInto(&buffer, filepath.Join(streamDir, blockFile(number))); err != nil {
			return nil, err
		}
		h := blockChecksum(stream, number)
		if bytes.HasPrefix(buffer.Bytes(), []byte("cmp")) && wholeRecord(buffer.Bytes(), h) == nil {
			return &contents{compressed: true}, nil
		}
		c.open.absentBlocks += number - previous - 1
		previous = number
		for piece, whole := range pieces(buffer.Bytes(), h) {
			if whole {
				c.addRecord(number, piece)
			} else {
				c.addDamage(number, piece)
			}
		}
	}
	c.stored, c.tombstones = union(c.stored), union(c.tombstones)
	return c, nil
}

func readInto(buffer *bytes.Buffer, path string) error {
	file, err := os.Open(path) //nolint:gosec // a file of the store
	if err != nil {
		return err
	}
	defer file.Close()
	buffer.Reset()
	_, err = buffer.ReadFrom(file)
	return err
}

func (c *contents) addRecord(block int, r record) {
	position := r.position()
	if r.isTombstone() || r.isErased() {
		c.tombstones.add(position)
	}
	if r.isTombstone() || position <= c.newest {
		return
	}
	c.stored.add(position)
	if position > c.newest+1 {
		c.open.positions, c.open.betweenBlocks = between(c.newest+1, position-1), block != c.block
		c.gaps = append(c.gaps, c.open)
	}
	c.newest, c.block, c.open = position, block, gap{}
}

func (c *contents) addDamage(block int, damaged []byte) {
	if !slices.Contains(c.damaged, block) {
		c.damaged = append(c.damaged, block)
	}
	c.open.damagedBytes += len(damaged)
	next := max(c.newest, c.open.claimed.highest()) + 1
	r := record(damaged)
	if len(r) >= emptyRecord && r.length() == len(r) && !r.isTombstone() && r.position() == next {
		c.open.claimed.add(next)
	}
}

// wholeRecords returns a block without its damaged bytes.
func wholeRecords(block []byte, h hash.Hash64) []byte {
	kept := make([]byte, 0, len(block))
	for piece, whole := range pieces(block, h) {
		if whole {
			kept = append(kept, piece...)
		}
	}
	return kept
}
