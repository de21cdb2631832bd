package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/workload"
)

const maxChangesSize = 64 << 10

func (h *Handler) workload(r *http.Request) (any, error) { return h.server.Workload(target(r)) }

func (h *Handler) latency(r *http.Request) (any, error) { return h.server.Latency(target(r)) }

func (h *Handler) pool(r *http.Request) (any, error) { return h.server.Pool(r.PathValue("pool")) }

func (h *Handler) changeWorkload(r *http.Request) (any, error) {
	changes, err := changesOf(r)
	if err != nil {
		return nil, err
	}
	return h.server.ChangeWorkload(r.Context(), target(r), changes)
}

func (h *Handler) resize(r *http.Request) (any, error) {
	size, badSize := number(r, "size", 1, 0)
	more, badMore := number(r, "increment", 1, 0)
	fewer, badFewer := number(r, "decrement", 1, 0)
	if err := cmp.Or(badSize, badMore, badFewer); err != nil {
		return nil, err
	}
	given := max(size, more, fewer)
	if given == 0 || len(r.URL.Query()) > 1 {
		return nil, errors.New("give one of size, increment and decrement")
	}
	if given > math.MaxInt16 {
		return nil, fmt.Errorf("no flow can have %d instances", given)
	}
	node := r.PathValue("node")
	if node != "" {
		note(r, "node", clip(node))
	}
	report, err := h.server.Resize(r.Context(), target(r), node, server.Resizing{Size: int(size), By: int(more - fewer)})
	return reportLog(r, report), err
}

func (h *Handler) changePool(r *http.Request) (any, error) {
	changes, err := changesOf(r)
	if err != nil {
		return nil, err
	}
	return h.server.ChangePool(r.Context(), r.PathValue("pool"), changes)
}

// settingText is a JSON string, number, boolean or list, as it would be written in a file.
type settingText string

func (t *settingText) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = settingText(data)
	return nil
}

func changesOf(r *http.Request) (server.Changes, error) {
	var body map[string]*settingText
	err := decodeBody(r, maxChangesSize, &body)
	changes := server.Changes{}
	for key, value := range body {
		changes[key] = (*string)(value)
		note(r, key, value)
	}
	return changes, err
}

// Workload shows the settings of APP/FLOW.
func (c *Client) Workload(ctx context.Context, flow string) (server.WorkloadView, error) {
	return call[server.WorkloadView](ctx, c, http.MethodGet, targetURI(flow)+"/workload", nil)
}

// ChangeWorkload changes the settings of APP/FLOW while it runs.
func (c *Client) ChangeWorkload(ctx context.Context, flow string, changes server.Changes) (server.WorkloadView, error) {
	return call[server.WorkloadView](ctx, c, http.MethodPatch, targetURI(flow)+"/workload", changes)
}

// Latency returns the times from sending to commit of all that APP/FLOW has applied.
func (c *Client) Latency(ctx context.Context, flow string) ([]workload.LatencyBucket, error) {
	return call[[]workload.LatencyBucket](ctx, c, http.MethodGet, targetURI(flow)+"/latency", nil)
}

func poolURI(name string) string { return "/apiv2/pools/" + url.PathEscape(name) }

// Pool shows the sizes of a data source's pool.
func (c *Client) Pool(ctx context.Context, name string) (server.WorkloadView, error) {
	return call[server.WorkloadView](ctx, c, http.MethodGet, poolURI(name), nil)
}

// ChangePool resizes a pool while it runs.
func (c *Client) ChangePool(ctx context.Context, name string, changes server.Changes) (server.WorkloadView, error) {
	return call[server.WorkloadView](ctx, c, http.MethodPatch, poolURI(name), changes)
}
