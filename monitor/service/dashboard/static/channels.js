// Which of a stream's channels are plotted.

import { address, go } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { channelName, count } from "./words.js";

const SHOWN = 5; // unless the user picks more

const everyChannel = (stream) => [...Array(Math.max(stream.channels, 1)).keys()];

/** Those that the user picked; or else all of a few in their order, and of many the blamed ones first. */
export function chooseChannels(stream, blamed) {
  const all = everyChannel(stream);
  const picked = (address().channels?.split(",") ?? []).map(Number).filter((each) => all.includes(each));
  if (picked.length) return picked;
  return all.length <= SHOWN ? all : [...new Set([...blamed, ...all])].slice(0, SHOWN);
}

export function showPicker(stream, channels) {
  const picker = byId("picker");
  picker.hidden = stream.channels <= SHOWN;
  fill(picker.firstChild, `${channels.length} of ${count(stream.channels)} channels`);
  const button = (channel) => {
    const shown = channels.includes(channel);
    const picked = shown ? channels.filter((other) => other !== channel) : [...channels, channel];
    const onclick = () => go({ channels: picked.join() }, true);
    const name = channelName(channel, stream.channel_names?.[channel]);
    return h("button.name", { "aria-pressed": String(shown), onclick }, name);
  };
  fill(byId("channels"), !picker.hidden && everyChannel(stream).map(button));
}
