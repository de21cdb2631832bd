package flow

import (
	"path/filepath"
	"slices"
)

// Place is somewhere that flows write to and inputs read from, in words for users.
type Place string

// QueuePlace is a queue.
func QueuePlace(broker, queue string) Place { return Place("queue " + queue + " of broker " + broker) }

// FolderPlace is a folder.
func FolderPlace(dir string) Place { return Place("the folder " + filepath.Clean(dir)) }

// TablePlace is a table.
func TablePlace(dataSource, table string) Place {
	return Place("table " + table + " of data source " + dataSource)
}

// places is what a node has declared about them.
type places struct {
	reads, feeds []Place
	// replyQueues are those that it asks for replies on, and brokers those that it sends to.
	replyQueues, brokers []string
}

// Reads declares that an input takes whatever is put in a place. One that reads a queue need not.
func (s *Setup) Reads(place Place) { s.step.places.reads = append(s.step.places.reads, place) }

// Feeds declares that the node puts something in a place. UseQueue does so for a queue.
func (s *Setup) Feeds(place Place) { s.step.places.feeds = append(s.step.places.feeds, place) }

// AsksForReplies declares that the node makes a queue the reply queue of its messages.
func (s *Setup) AsksForReplies(queue string) {
	s.step.places.replyQueues = append(s.step.places.replyQueues, queue)
}

func (s *Setup) sendsTo(broker string) { s.step.places.brokers = append(s.step.places.brokers, broker) }

// Reads lists the places that the input's node takes every message from.
func (in *Input) Reads() []Place {
	if in.Open == nil {
		return []Place{QueuePlace(in.Broker, in.Source.Queue)}
	}
	return in.Step.places.reads
}

// Feed is a place that a node's messages, or the replies to them, arrive in.
type Feed struct {
	Node  string
	Place Place
}

// Feeds lists where one of the graph's inputs can cause messages to arrive. Places that messages choose are not known.
func (g *Graph) Feeds(in *Input) (feeds []Feed) {
	reached := reach(in.Step)
	for _, step := range g.steps {
		if !reached[step] {
			continue
		}
		for _, place := range slices.Concat(step.places.feeds, step.replyPlaces()) {
			feeds = append(feeds, Feed{step.Name, place})
		}
	}
	if in.Broker != "" {
		feeds = append(feeds, Feed{in.Step.Name, QueuePlace(in.Broker, in.BackoutQueue)})
	}
	return feeds
}

// replyPlaces takes a reply queue to be on the broker that the request is sent to.
func (s *Step) replyPlaces() (all []Place) {
	for _, queue := range s.places.replyQueues {
		for sender := range reach(s) {
			for _, broker := range sender.places.brokers {
				all = append(all, QueuePlace(broker, queue))
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// reach returns some steps and all that they lead to. Unlike LeadsTo, it holds in flows that loop.
func reach(from ...*Step) map[*Step]bool {
	reached := map[*Step]bool{}
	for waiting := slices.Clone(from); len(waiting) > 0; waiting = waiting[1:] {
		if step := waiting[0]; !reached[step] {
			reached[step] = true
			for _, next := range step.Wires() {
				waiting = append(waiting, next)
			}
		}
	}
	return reached
}
