package params

// HubSetting is the model setting that says where charms come from by name: a URL, or the absolute path of a
// directory on the controller's host.
const HubSetting = "charmhub-url"
