package flow

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// The headers of W3C trace context, as the standard spells them, and as Go's HTTP does.
const (
	traceParent, httpTraceParent = "traceparent", "Traceparent"
	traceState, httpTraceState   = "tracestate", "Tracestate"
)

// StartSpan returns the span of an input message, which the caller ends. Without a Tracer it only
// carries the sender's trace context along, and is nil if there is none.
func (p *Probe) StartSpan(input *Input, headers message.Headers) trace.Span {
	ctx, given := traceContext(headers)
	switch {
	case p.Tracer == nil && given:
		return trace.SpanFromContext(ctx)
	case p.Tracer == nil:
		return nil
	}
	kind, attributes := trace.SpanKindConsumer, []attribute.KeyValue{attribute.String("integrationserver.flow", p.graph.Name)}
	if _, route, served := strings.Cut(input.Route, " "); served {
		kind = trace.SpanKindServer
		attributes = append(attributes, attribute.String("http.request.method", headers.Get(httpin.Method)), attribute.String("http.route", strings.TrimSuffix(route, "{$}")))
	} else if input.ReadsQueue() {
		attributes = append(attributes, attribute.String("messaging.operation.type", "process"), attribute.String("messaging.destination.name", input.Source.Queue))
	}
	_, span := p.Tracer.Start(ctx, p.graph.Name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	return span
}

// traceContext reports whether headers have a valid one.
func traceContext(headers message.Headers) (ctx context.Context, given bool) {
	if headers[traceParent] == nil && headers[httpTraceParent] == nil {
		return context.Background(), false
	}
	ctx = propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{
		traceParent: cmp.Or(headers.Get(traceParent), headers.Get(httpTraceParent)),
		traceState:  strings.Join(slices.Concat(headers[traceState], headers[httpTraceState]), ","),
	})
	return ctx, trace.SpanContextFromContext(ctx).IsValid()
}

// traced runs a node in a span of its own, beneath that of whatever sent to it.
func (w *Walker) traced(c *Context, m *message.Message) error {
	outer := w.span
	_, w.span = w.probe.Tracer.Start(trace.ContextWithSpan(context.Background(), outer), c.step.Name,
		trace.WithAttributes(attribute.String("integrationserver.node.type", c.step.Type)))
	err := c.process(m)
	if _, downstream := errors.AsType[*Error](err); err != nil && !downstream {
		w.span.SetStatus(codes.Error, w.resources.Masked(err).Error())
	}
	w.span.End()
	w.span = outer
	return err
}

// Traced returns headers with the trace context that what the node sends out should carry.
// Outputs to queues get it by themselves.
func (c *Context) Traced(headers message.Headers) message.Headers {
	w := c.walker
	// With no spans of ours to point to, a context that the flow has set stands.
	if w.span == nil || w.probe.Tracer == nil && headers[traceParent] != nil {
		return headers
	}
	ctx, given := traceContext(headers)
	if w.probe.Tracer != nil || !given {
		ctx = trace.ContextWithSpan(ctx, w.span)
	}
	carried := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carried)
	traced := make(message.Headers, len(headers)+len(carried))
	maps.Copy(traced, headers)
	for _, name := range []string{httpTraceParent, traceState, httpTraceState} {
		delete(traced, name)
	}
	for name, value := range carried {
		traced[name] = []string{value}
	}
	return traced
}
