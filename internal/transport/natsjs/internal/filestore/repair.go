package filestore

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// repair is the check of one stream. It plans first and changes nothing, so that
// the report and the damaged files are safe before the evidence is altered.
type repair struct {
	store  *Store
	stream string
	dir    string
	known  progress
	cfg    server.FileStreamInfo
	size   int64

	faults    []string
	lost      positions
	maybeMore bool
	// kept are the files to keep with the report, relative to dir. With setAside, the whole folder goes there.
	kept     []string
	setAside bool
	steps    []func() error
}

func (r *repair) path(file string) string { return filepath.Join(r.dir, file) }
func (r *repair) keep(files ...string)    { r.kept = append(r.kept, files...) }
func (r *repair) then(step func() error)  { r.steps = append(r.steps, step) }

func (r *repair) fault(format string, args ...any) {
	r.faults = append(r.faults, fmt.Sprintf(format, args...))
}

func (r *repair) plan() error {
	found, err := readSettings(r.dir, r.stream)
	if err != nil {
		return err
	}
	numbers, size, err := blockNumbers(r.dir)
	if err != nil {
		return err
	}
	r.size = size
	if !found.decode(&r.cfg) {
		return r.planWithoutSettings(numbers)
	}
	if !r.known.Created.Equal(r.cfg.Created) {
		r.known = progress{Created: r.cfg.Created} // the manifest's stream of that name was an earlier one
	}
	r.known.Queue = r.store.queueOf(&r.cfg.StreamConfig)
	r.planSettings(found, ".")

	last, err := r.planBlocks(numbers)
	if err != nil {
		return err
	}
	consumers, err := folders(r.path(consumersDir))
	if err != nil {
		return err
	}
	for _, name := range consumers {
		if err := r.planConsumer(name, last); err != nil {
			return err
		}
	}
	return nil
}

func (r *repair) planSettings(found settings, dir string) {
	if found.original != nil {
		r.then(found.writeCopy)
		return
	}
	r.fault("%s or its checksum was damaged or missing, and was restored from a copy", filepath.Join(dir, settingsFile))
	r.keep(filepath.Join(dir, settingsFile), filepath.Join(dir, settingsSumFile))
	r.then(found.restore)
}

// planWithoutSettings gives up a stream that the server cannot open, so that its name is free for a new one.
func (r *repair) planWithoutSettings(numbers []int) error {
	if r.size == 0 && r.known.Messages == 0 {
		// A creation that was cut short leaves such a folder.
		r.then(func() error { return os.RemoveAll(r.dir) })
		return nil
	}
	blocks, err := readBlocks(r.dir, r.stream, numbers)
	if err != nil {
		return err
	}
	e := evidence{blocks: blocks, known: r.known}
	r.lost = union(blocks.stored.without(e.removed()), e.lost())
	r.maybeMore = len(numbers) == 0 && !r.store.manifest.Stopped || blocks.compressed
	r.setAside = true
	r.fault("the folder of stream %s was missing, or had no usable settings", r.stream)
	return nil
}

// planBlocks returns the stream's newest position.
func (r *repair) planBlocks(numbers []int) (uint64, error) {
	blocks, err := readBlocks(r.dir, r.stream, numbers)
	if err != nil || blocks.compressed {
		return math.MaxUint64, err
	}
	e := evidence{
		blocks: blocks, known: r.known, stopped: r.store.manifest.Stopped,
		onlyAcknowledgements: r.cfg.Retention == server.WorkQueuePolicy && r.cfg.Discard == server.DiscardNew &&
			r.cfg.MaxAge == 0 && r.cfg.MaxMsgsPer <= 0 && !r.cfg.AllowMsgTTL,
	}
	data, err := readIfThere(r.path(indexFile()))
	if err != nil {
		return 0, err
	}
	var indexDamaged bool
	if data != nil {
		e.index, indexDamaged = parseIndex(data, newChecksum(r.stream))
	}

	r.lost = e.lost()
	r.maybeMore = e.endIsUnknown() || len(numbers) == 0 && !e.stopped
	faultsBefore := len(r.faults)
	for _, number := range blocks.damaged {
		r.fault("%s had damaged bytes", blockFile(number))
		r.keep(blockFile(number))
	}
	if len(blocks.damaged) == 0 && (len(numbers) == 0 || len(r.lost) > 0) {
		r.fault("a file in %s was missing or cut short", blocksDir)
	}
	if indexDamaged {
		r.fault("%s was damaged, and was rebuilt", indexFile())
		r.keep(indexFile())
	}
	if len(r.faults) > faultsBefore {
		r.planRebuild(e, numbers)
	}
	return e.last(), nil
}

// planRebuild leaves blocks that say everything by themselves, and no index, so that the server makes a new one.
func (r *repair) planRebuild(e evidence, numbers []int) {
	next := 1
	if len(numbers) > 0 {
		next += numbers[len(numbers)-1]
	}
	var tombstones []byte
	now, h := time.Now(), blockChecksum(r.stream, next)
	for _, wanted := range e.tombstonesToWrite() {
		for position := wanted.First; position <= wanted.Last; position++ {
			tombstones = appendTombstone(tombstones, position, now, h)
		}
	}
	r.then(func() error { return os.MkdirAll(r.path(blocksDir), 0o700) })
	r.then(func() error { return atomicfile.Write(r.dir, blockFile(next), tombstones, 0o600) })
	for _, number := range e.blocks.damaged {
		r.then(func() error {
			block, err := readIfThere(r.path(blockFile(number)))
			if err != nil {
				return err
			}
			block = wholeRecords(block, blockChecksum(r.stream, number))
			return atomicfile.Write(r.dir, blockFile(number), block, 0o600)
		})
	}
	r.then(func() error { return unlessMissing(os.Remove(r.path(indexFile()))) })
	r.then(func() error { return atomicfile.SyncFolder(r.path(blocksDir)) })
}

func (r *repair) apply(survey *Survey) error {
	if len(r.faults) > 0 {
		damage, err := r.store.report(r.known.Created, transport.Damage{
			Queue: cmp.Or(r.known.Queue, r.stream), Faults: r.faults, Positions: r.lost, MaybeMore: r.maybeMore,
		})
		if err != nil {
			return err
		}
		survey.Damage = append(survey.Damage, damage)
		if err := r.keepEvidence(damage.Folder); err != nil {
			return err
		}
	}
	for _, step := range r.steps {
		if err := step(); err != nil {
			return err
		}
	}
	if r.cfg.Name == "" {
		delete(r.store.manifest.Streams, r.stream)
		return nil
	}
	r.known.Lost, r.known.States = union(r.known.Lost, r.lost), nil
	r.store.manifest.Streams[r.stream] = r.known
	survey.Size += r.size
	survey.Reserved += max(r.cfg.MaxBytes, 0)
	return nil
}

// keepEvidence puts the damaged files in a report's folder, as they were found.
func (r *repair) keepEvidence(folder string) error {
	if r.setAside {
		target := filepath.Join(folder, r.stream)
		if _, err := os.Stat(r.dir); err != nil {
			return unlessMissing(err)
		}
		if err := os.RemoveAll(target); err != nil {
			return err
		}
		return os.Rename(r.dir, target)
	}
	for _, file := range r.kept {
		data, err := readIfThere(r.path(file))
		if err != nil {
			return err
		}
		if data == nil {
			continue
		}
		if err := os.MkdirAll(filepath.Join(folder, filepath.Dir(file)), 0o700); err != nil {
			return err
		}
		if err := atomicfile.Write(folder, file, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
