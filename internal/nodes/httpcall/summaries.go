package httpcall

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// The summaries of failed calls leave out the service's address, which a flow's own callers must not learn.

func timedOut(host string, timeout time.Duration) error {
	err := failure.Errorf(failure.Timeout, "%s did not answer within %s", host, timeout)
	return failure.WithSummary(fmt.Sprintf("a service did not answer within %s", timeout), err)
}

func withLossSummary(err error) error {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return failure.WithSummary("a service has a certificate from an unknown authority", err)
	}
	return failure.WithSummary("a service could not be reached", err)
}
