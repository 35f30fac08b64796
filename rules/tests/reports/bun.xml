<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bun test" tests="6" assertions="0" failures="1" skipped="2" time="0.06089875">
  <testsuite name="sample.test.js" file="sample.test.js" tests="6" assertions="0" failures="1" skipped="2" time="0.026762146" hostname="vm" timestamp="2026-12-29T18:18:51.800Z">
    <testcase name="passes" classname="" time="0.000064" file="sample.test.js" line="1" assertions="0" />
    <testcase name="prints" classname="" time="0.001299" file="sample.test.js" line="2" assertions="0" />
    <testcase name="fails" classname="" time="0.002258" file="sample.test.js" line="3" assertions="0">
      <failure type="Error" message="red   &lt;b&gt; &amp; �">Error: red   &lt;b&gt; &amp; �&#10;      at sample.test.js:3:114&#10;</failure>
    </testcase>
    <testcase name="skipped" classname="" time="0" file="sample.test.js" line="4" assertions="0">
      <skipped />
    </testcase>
    <testcase name="todo" classname="" time="0" file="sample.test.js" line="5" assertions="0">
      <skipped message="TODO" />
    </testcase>
    <testcase name="odd &quot;b&quot; &lt;&amp;&gt; c" classname="" time="0.000038" file="sample.test.js" line="6" assertions="0" />
  </testsuite>
</testsuites>
