package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// A group's place in a topic is fixed once, when a flow first opens it. From then on a reader goes by the
// group's offset, or else by the bookmark, and reports whatever the topic no longer has from there on.
// The client never chooses an offset by itself.

// bookmarkInterval is how far a bookmark may lag after a crash. Records since then are read again, never skipped.
const bookmarkInterval = 5 * time.Second

var errNoTopicID = errors.New("the cluster gives topics no id, so the records of a topic that is made again " +
	"could not be told from repeats; use Kafka 2.8 or newer, with inter.broker.protocol.version at 2.8 or more")

// prepare makes sure of the topic and the bookmark, and returns the topic's id.
func (b *Broker) prepare(ctx context.Context, input transport.Input) ([16]byte, error) {
	detail, err := b.declare(ctx, transport.Queue{Name: input.Queue})
	if err != nil {
		return detail.ID, err
	}
	if detail.ID == (kadm.TopicID{}) {
		return detail.ID, b.named(failure.Errorf(failure.Environment, "topic %s: %w", input.Queue, errNoTopicID))
	}
	group, topicID := groupOf(input.Queue, input.Consumer), hex.EncodeToString(detail.ID[:])
	earlier, err := b.bookmarks.load(input.Queue, group)
	switch {
	case err != nil:
		return detail.ID, b.named(err)
	case earlier == nil && input.Visiting, earlier != nil && earlier.TopicID == topicID:
		return detail.ID, nil
	}
	mark := &bookmark{Topic: input.Queue, Group: group, TopicID: topicID}
	if earlier == nil { // otherwise the topic has been made again, and all that it holds is unread
		first, err := b.firstOffsets(ctx, input.Queue, group, input.Newest)
		if err != nil {
			return detail.ID, b.explain(ctx, input.Queue, err)
		}
		mark.note(first)
	}
	return detail.ID, b.named(b.bookmarks.save(mark))
}

// firstOffsets finds where a group stands. A new one is given its place now, and not
// when it has joined, so that no record can come in between and be passed over.
func (b *Broker) firstOffsets(ctx context.Context, topic, group string, newest bool) (offsets, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	committed, err := b.committedOffsets(ctx, topic, group)
	if err != nil {
		return nil, err
	}
	startAtEnd, list := newest && len(committed) == 0, b.admin.ListStartOffsets
	if startAtEnd {
		list = b.admin.ListCommittedOffsets
	}
	listed, err := list(ctx, topic)
	if err := cmp.Or(err, listed.Error()); err != nil {
		return nil, err
	}
	for partition, first := range listed[topic] {
		if _, found := committed[partition]; !found {
			committed[partition] = kgo.EpochOffset{Epoch: unknownEpoch, Offset: first.Offset}
		}
	}
	if !startAtEnd {
		return committed, nil
	}
	// Other servers must find the same place. A group that has members takes
	// offsets only from those, so its readers commit them when they have joined.
	var ends kadm.Offsets
	for partition, end := range committed {
		ends.AddOffset(topic, partition, end.Offset, end.Epoch)
	}
	answers, err := b.admin.CommitOffsets(ctx, group, ends)
	if err := cmp.Or(err, answers.Error()); err != nil && !overtaken(err) {
		return nil, err
	}
	return committed, nil
}

// committedOffsets has only the partitions that the group has an offset in.
func (b *Broker) committedOffsets(ctx context.Context, topic, group string) (offsets, error) {
	answers, err := b.admin.FetchOffsets(ctx, group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		err = nil
	}
	committed := offsets{}
	for partition, answer := range answers[topic] {
		err = cmp.Or(err, answer.Err)
		if answer.At >= 0 {
			committed[partition] = kgo.EpochOffset{Epoch: answer.LeaderEpoch, Offset: answer.At}
		}
	}
	return committed, err
}

// assignment is the offsets that a member starts from, by topic and partition.
type assignment = map[string]map[int32]kgo.Offset

// resume is called with the group's offsets whenever the client is given partitions. It says where to read from.
func (r *receiver) resume(ctx context.Context, client *kgo.Client, assigned assignment) (assignment, error) {
	topic, b := r.input.Queue, r.broker
	mark, err := b.bookmarks.load(topic, r.group)
	if err != nil {
		return nil, err
	}
	if err := r.checkTopicID(ctx, client); err != nil {
		return nil, err
	}
	starts, ends := bounds(ctx, client, topic)
	moved := offsets{}
	for partition, given := range assigned[topic] {
		at := given.EpochOffset()
		if at.Offset < 0 && mark != nil {
			at = mark.at(partition)
		}
		oldest := kgo.EpochOffset{Epoch: unknownEpoch, Offset: starts[partition]}
		end, endKnown := ends[partition]
		unread, holding, refused := r.standing(partition)
		if first := max(at.Offset, unread); first < oldest.Offset && mark != nil {
			b.reportRemoved(mark, partition, first, oldest.Offset)
		}
		// Past the end, the client first tries to find out by the epoch where the cluster's log has changed.
		if at.Offset < oldest.Offset || refused && endKnown && at.Offset > end {
			at = oldest
		}
		if at == given.EpochOffset() {
			continue
		}
		assigned[topic][partition] = kgo.NewOffset().At(at.Offset).WithEpoch(at.Epoch)
		if mark != nil && !holding { // no offset is committed past a record that is not finished
			moved[partition] = at
		}
	}
	return assigned, r.commitAsMember(ctx, client, moved)
}

// errTopicMadeAgain has the receiver start over with another client.
var errTopicMadeAgain = errors.New("the topic has been made again")

// checkTopicID makes sure that the client reads the topic that the receiver's identities name.
func (r *receiver) checkTopicID(ctx context.Context, client *kgo.Client) error {
	details, err := kadm.NewClient(client).ListTopics(ctx, r.input.Queue)
	if err := cmp.Or(err, details[r.input.Queue].Err); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if details[r.input.Queue].ID != r.topicID {
		return errTopicMadeAgain
	}
	return nil
}

// bounds leaves out the partitions that give no answer, so that those hold up no
// others. If one has lost records, the cluster refuses its offset once it is back.
func bounds(ctx context.Context, client *kgo.Client, topic string) (starts, ends map[int32]int64) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	answered := func(listed kadm.ListedOffsets, _ error) map[int32]int64 {
		known := map[int32]int64{}
		for partition, answer := range listed[topic] {
			if answer.Err == nil {
				known[partition] = answer.Offset
			}
		}
		return known
	}
	admin := kadm.NewClient(client) // which knows of partitions that have just been added
	return answered(admin.ListStartOffsets(ctx, topic)), answered(admin.ListEndOffsets(ctx, topic))
}

// standing returns the first offset of a partition that the receiver has not read, whether it holds
// records from there, and whether the cluster has refused an offset as out of range.
func (r *receiver) standing(partition int32) (unread int64, holding, refused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.progress(partition)
	return p.next, len(p.open) > 0, p.outOfRange
}

// commitAsMember commits offsets that follow no record. The client itself commits only in partitions that it has read.
func (r *receiver) commitAsMember(ctx context.Context, client *kgo.Client, moved offsets) error {
	if len(moved) == 0 {
		return nil
	}
	r.mu.Lock()
	topic := kmsg.OffsetCommitRequestTopic{Topic: r.input.Queue, TopicID: r.topicID}
	r.mu.Unlock()
	for partition, at := range moved {
		entry := kmsg.NewOffsetCommitRequestTopicPartition()
		entry.Partition, entry.Offset, entry.LeaderEpoch = partition, at.Offset, at.Epoch
		topic.Partitions = append(topic.Partitions, entry)
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Topics = r.group, []kmsg.OffsetCommitRequestTopic{topic}
	request.MemberID, request.Generation = client.GroupMetadata()
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	if overtaken(err) {
		return nil // the bookmark still leads here
	}
	if err == nil {
		r.advanceBookmark(moved)
	}
	return err
}

// keepBookmark follows the group's offsets for as long as a client lasts.
func (r *receiver) keepBookmark(client *kgo.Client) {
	ticker := time.NewTicker(bookmarkInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// These include the partitions of other members. A failure leaves the bookmark as it is.
			committed, _ := r.broker.committedOffsets(client.Context(), r.input.Queue, r.group)
			r.advanceBookmark(committed)
		case <-client.Context().Done():
			return
		}
	}
}

func (r *receiver) advanceBookmark(moved offsets) {
	if err := r.broker.bookmarks.advance(r.input.Queue, r.group, moved); err != nil {
		r.broker.log.Warn().Err(err).Msg("the cluster alone has the latest offsets")
	}
}
