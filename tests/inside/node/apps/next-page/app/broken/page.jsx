export default function Broken() {
  const notes = undefined;
  return <p>{notes.length}</p>;
}
