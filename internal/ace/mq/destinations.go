package mq

import (
	"errors"
	"fmt"
	"slices"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/flow"
)

// destination is a queue, with how to put there.
type destination struct {
	broker, manager, queue       string
	transaction                  mode
	persistence                  string
	newMsgID, newCorrelID        bool
	replyToQueue, replyToManager string
}

// destinations are all known to exist, so that a bad one stops the message before any is written.
func (n *output) destinations(c *flow.Context, trees *kit.Trees, d *envelope.Descriptor) (all []destination, err error) {
	own := destination{
		manager: n.Manager, queue: n.Queue, transaction: n.Transaction, persistence: n.Persistence,
		newMsgID: n.NewMsgID, newCorrelID: n.NewCorrelID, replyToQueue: n.ReplyToQueue, replyToManager: n.ReplyToManager,
	}
	switch all = []destination{own}; n.Mode {
	case toReplyQueue:
		md := mqmd{Descriptor: d}
		if all[0].queue, all[0].manager = mqName(md.text("ReplyToQ")), md.text("ReplyToQMgr"); all[0].queue == "" {
			err = errors.New("the message has no MQMD.ReplyToQ")
		}
	case toList:
		own.manager, own.queue = "", ""
		all, err = listed(trees, own)
	}
	for i := 0; err == nil && i < len(all); i++ {
		all[i].broker, err = n.route(all[i].manager)
		if err == nil && n.Mode != toQueue {
			err = n.queues.Find(c, all[i].broker, all[i].queue)
		}
	}
	return all, err
}

// listLocations has the old name too.
var listLocations = []kit.Location{
	kit.MustLocation("InputLocalEnvironment.Destination.MQ"), kit.MustLocation("InputLocalEnvironment.Destination.MQDestinationList"),
}

func listed(trees *kit.Trees, usual destination) (all []destination, _ error) {
	for _, location := range listLocations {
		list, err := location.Find(trees)
		if err != nil {
			return nil, err
		}
		defaults, err := usual.overridden(child(list, "Defaults"))
		if err != nil {
			return nil, fmt.Errorf("%s.Defaults.%w", location, err)
		}
		for _, entry := range childrenOf(list) {
			if entry.Name() != "DestinationData" {
				continue
			}
			to, err := defaults.overridden(entry)
			if err == nil && to.queue == "" {
				err = errors.New("queueName is not set")
			}
			if all = append(all, to); err != nil {
				return nil, fmt.Errorf("%s.DestinationData[%d].%w", location, len(all), err)
			}
		}
	}
	if len(all) == 0 {
		return nil, errors.New("the local environment has no Destination.MQ.DestinationData; does the computeMode of the node that sets it include the local environment?")
	}
	return all, nil
}

// overridden passes over fields that it does not know, as ACE does.
func (to destination) overridden(entry *tree.Element) (_ destination, err error) {
	for _, field := range childrenOf(entry) {
		var given mode
		text := mqName(textOf(field.Value()))
		if text == "" {
			continue
		}
		switch field.Name() {
		case "queueName":
			to.queue = text
		case "queueManagerName":
			to.manager = text
		case "replyToQ":
			to.replyToQueue = text
		case "replyToQMgr":
			to.replyToManager = text
		case "transactionMode":
			to.transaction, err = modeOf(text)
		case "persistenceMode":
			if to.persistence = text; !slices.Contains([]string{"automatic", "yes", "no", "asQdef"}, text) {
				err = fmt.Errorf("%.60q is not automatic, yes, no or asQdef", text)
			}
		case "newMsgId":
			given, err = modeOf(text)
			to.newMsgID = given == yes
		case "newCorrelId":
			given, err = modeOf(text)
			to.newCorrelID = given == yes
		}
		if err != nil {
			return to, fmt.Errorf("%s: %w", field.Name(), err)
		}
	}
	return to, nil
}
