package rpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// ServerName is the name in every controller's certificate. A client identifies a controller by its CA, so the
// controller's addresses can change without a new certificate.
const ServerName = "plenum-controller"

// NonceHeader carries the login's nonce in an HTTP request.
const NonceHeader = "Plenum-Nonce"

const (
	dialTimeout  = 3 * time.Second
	loginTimeout = time.Minute
)

// Target says where to connect, and as whom.
type Target struct {
	Addresses []string
	CACert    string
	ModelUUID string // empty for the controller's own API

	Tag      string
	Password string
	Nonce    string
}

// Login is the first call on a connection.
var Login = Method[LoginParams, LoginResult]{Facade: "Admin", Version: 3, Method: "Login"}

// LoginParams are the credentials of a user or an agent.
type LoginParams struct {
	Tag      string `json:"auth-tag"`
	Password string `json:"credentials"`
	Nonce    string `json:"nonce,omitempty"`

	BakeryVersion int `json:"bakery-version,omitempty"` // only Juju's Go client sends one
}

// LoginResult says what the connection may be used for.
type LoginResult struct {
	ServerVersion string    `json:"server-version"`
	ControllerTag string    `json:"controller-tag"`
	ModelTag      string    `json:"model-tag,omitempty"`
	Facades       []Facade  `json:"facades"`
	User          *UserInfo `json:"user-info,omitempty"`

	// Servers has the addresses of each node, for the user only. The juju command replaces its endpoints with them.
	Servers [][]HostPort `json:"servers,omitempty"`
}

// HostPort is an address of a node.
type HostPort struct {
	Value string `json:"value"`
	Type  string `json:"type"` // ipv4, ipv6 or hostname
	Scope string `json:"scope"`
	Port  int    `json:"port"`
}

// Facade is a group of methods, and the versions of it that are served.
type Facade struct {
	Name     string `json:"name"`
	Versions []int  `json:"versions"`
}

// UserInfo names the user who logged in.
type UserInfo struct {
	Identity         string `json:"identity"`
	ControllerAccess string `json:"controller-access"`
	ModelAccess      string `json:"model-access,omitempty"`
}

// Dial connects to the first address that answers, and logs in.
func Dial(ctx context.Context, target Target) (*Client, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(target.CACert)) {
		return nil, errors.New("cannot connect to the controller: its CA certificate is not valid PEM")
	}
	// The transport has no Proxy: the controller is always reached directly.
	c := &Client{target: target, http: &http.Client{Transport: &http.Transport{
		DialContext:     Dialer().DialContext,
		TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: ServerName, MinVersion: tls.VersionTLS13},
		IdleConnTimeout: time.Second,
	}}}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	if err := c.connect(ctx); err != nil {
		return nil, fmt.Errorf("cannot connect to the controller: %w", err)
	}
	c.start()
	credentials := LoginParams{Tag: target.Tag, Password: target.Password, Nonce: target.Nonce}
	if _, err := Login.Call(ctx, c, credentials); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot log in as %s: %w", target.Tag, err)
	}
	return c, nil
}

// Stream opens a websocket to a path under the connection's model.
func (c *Client) Stream(ctx context.Context, path string) (*websocket.Conn, error) {
	return c.stream(ctx, c.address, path)
}

func (c *Client) stream(ctx context.Context, address, path string) (*websocket.Conn, error) {
	options := &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: http.Header{"Authorization": {c.authorization()}}}
	socket, resp, err := websocket.Dial(ctx, c.url(address, path), options) //nolint:bodyclose // the library closes it
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return nil, inner.Err
	}
	if err != nil && resp != nil && resp.Body != nil {
		return nil, responseError(resp)
	}
	return socket, err
}

// HTTP makes a request to a path under the connection's model, and returns the
// body of a successful response. Any other response becomes an [*Error].
func (c *Client) HTTP(
	ctx context.Context, method, path string, header http.Header, body io.Reader,
) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url(c.address, path), body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		req.Header = header.Clone()
	}
	req.Header.Set("Authorization", c.authorization())
	if c.target.Nonce != "" {
		req.Header.Set(NonceHeader, c.target.Nonce)
	}
	if key := OnceKey(ctx); key != "" {
		req.Header.Set(OnceHeader, key)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		return nil, responseError(resp)
	}
	return resp.Body, nil
}

func (c *Client) url(address, path string) string {
	if c.target.ModelUUID != "" {
		path = "/model/" + c.target.ModelUUID + path
	}
	return "https://" + address + path
}

func (c *Client) authorization() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.target.Tag+":"+c.target.Password))
}

func responseError(resp *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	err := &Error{Message: strings.TrimSpace(string(text))}
	if err.Message == "" {
		err.Message = resp.Status
	}
	switch resp.StatusCode {
	case http.StatusNotFound:
		err.Code = NotFound
	case http.StatusUnauthorized:
		err.Code = Unauthorized
	case http.StatusServiceUnavailable:
		err.Code = TryAgain
	}
	return err
}
