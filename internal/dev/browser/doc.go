// Package browser tests the page of `plenum engine ui` in a real Chromium. It is a module of its own,
// so that programs that import Plenum do not require chromedp.
package browser
