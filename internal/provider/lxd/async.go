package lxd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/canonical/lxd/shared/api"
)

// From LXD 6.8, a change to a network or an ACL is answered with 202 and an operation. The client library takes that
// for success. So the transport waits for the operation, and gives the library the answer that an older LXD would.

func isNetworkChange(r *http.Request) bool {
	return r.Method != http.MethodGet &&
		(strings.HasPrefix(r.URL.Path, "/1.0/networks") || strings.HasPrefix(r.URL.Path, "/1.0/network-acls"))
}

// finish waits for the operation with which LXD has accepted a request, and returns the request's outcome.
func finish(via http.RoundTripper, request *http.Request, accepted *http.Response) (*http.Response, error) {
	started, err := decodeResponse(accepted)
	if err != nil {
		return nil, err
	}
	operation, err := url.Parse(started.Operation)
	if err != nil || operation.Path == "" {
		return nil, fmt.Errorf("LXD has accepted the change, but names the operation %q", started.Operation)
	}
	target := *request.URL
	target.Path, target.RawPath, target.RawQuery = operation.Path+"/wait", "", "timeout=-1"
	wait, err := http.NewRequestWithContext(request.Context(), http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := via.RoundTrip(wait)
	if err != nil {
		return nil, err
	}
	ended, err := decodeResponse(response)
	if err != nil {
		return nil, err
	}
	outcome := outcomeOf(ended)
	body, err := json.Marshal(outcome)
	return &http.Response{
		StatusCode: cmp.Or(outcome.Code, http.StatusOK), Header: http.Header{}, Request: request,
		Body: io.NopCloser(bytes.NewReader(body)),
	}, err
}

// outcomeOf turns the answer to a wait into the answer to the change. Depending on LXD's version, a failed operation
// is either an error, or an operation that holds one.
func outcomeOf(ended api.Response) api.Response {
	var operation struct {
		Status     string         `json:"status"`
		StatusCode api.StatusCode `json:"status_code"`
		Err        string         `json:"err"`
	}
	if ended.Type != api.ErrorResponse && ended.MetadataAsStruct(&operation) == nil &&
		operation.StatusCode == api.Success {
		return api.Response{Type: api.SyncResponse}
	}
	// LXD's own code is not passed on: a 404 may be about the operation, and must not prove that a network is gone.
	failure := api.Response{
		Type: api.ErrorResponse, Code: http.StatusInternalServerError,
		Error: cmp.Or(ended.Error, operation.Err, fmt.Sprintf("LXD's operation has ended as %q", operation.Status)),
	}
	if ended.Code == http.StatusPreconditionFailed || strings.Contains(failure.Error, "ETag do") {
		failure.Code = http.StatusPreconditionFailed
	}
	return failure
}

func decodeResponse(response *http.Response) (decoded api.Response, err error) {
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&decoded); err != nil {
		return decoded, fmt.Errorf("cannot read LXD's answer about an operation: %w", err)
	}
	return decoded, nil
}
