// Package charmhub finds and downloads charms by name.
//
// A hub is either a service that speaks Charmhub's protocol, or a directory, which is called an offline hub. A [Client]
// treats both alike, because it reads a directory through the same [Handler] that serves it to other programs.
//
//	hub, err := charmhub.New(charmhub.Config{Location: charmhub.DefaultURL, CacheDir: dir})
//	release, err := hub.Resolve(ctx, charmhub.Query{Name: "kettle"})
//	path, err := hub.Download(ctx, release.Download, nil)
//
// Tests use the stand-in in package hubtest. docs/charms/charmhub.md describes what users see.
package charmhub
